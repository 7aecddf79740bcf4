"""The marker of a plugin's hooks, which `spg.registry.Hooks` lists."""

import pluggy

hookimpl = pluggy.HookimplMarker("spg")
