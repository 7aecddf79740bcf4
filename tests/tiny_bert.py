"""A transformer with random weights, so that tests need no download."""

import torch

LETTERS = "abcdefghijklmnopqrstuvwxyz.?"
VOCABULARY = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "the",
    "otter",
    *LETTERS,
    *(f"##{c}" for c in LETTERS),
]


def save_tiny_bert(folder, width=8, positions=24):
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

    numbers = {piece: number for number, piece in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.WordPiece(numbers, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.add_special_tokens(VOCABULARY[:4])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {"hidden_size": width, "intermediate_size": width, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(VOCABULARY), num_hidden_layers=1, max_position_embeddings=positions, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def save_byte_level_tokenizer(folder):
    """As ModernBERT's is saved: of no model's class, and without a prefix space."""
    import transformers
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(show_progress=False)
    tokenizer.train_from_iterator(["the otter isn't a seal", "otter the"], trainer)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    return tokenizer
