"""Healthy PyTorch models of random shapes, each with a batch. Images and tables are real data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from sklearn import datasets
from sklearn.preprocessing import scale
from torch import Tensor, nn
from torch.nn import functional


@dataclass
class Case:
    """A model and a batch, with the names of the layers in which a fault can be planted."""

    model: nn.Module
    inputs: Any
    labels: Any
    head: str
    causal: bool = False
    first: str = ""  # takes in real numbers
    trunk: list[str] = field(default_factory=list)  # all of the signal passes through each
    unnormalised: list[str] = field(default_factory=list)  # of those, with no normalisation after
    before_relu: list[str] = field(default_factory=list)
    before_tanh: list[str] = field(default_factory=list)  # or a sigmoid


def pick(random: Generator, *choices: Any) -> Any:
    return choices[random.integers(len(choices))]


def between(random: Generator, low: int, high: int) -> int:
    """Evenly on a log scale."""
    return round(low * math.pow(high / low, random.random()))


@cache
def _real(name: str) -> tuple[Any, Any]:
    features, labels = getattr(datasets, f"load_{name}")(return_X_y=True)
    return features, labels


def table(random: Generator) -> tuple[Tensor, Tensor, int]:
    features, labels = _real(pick(random, "wine", "breast_cancer", "digits", "iris"))
    features = pick(random, scale(features), features / features.max(axis=0).clip(1))
    rows = random.choice(len(labels), between(random, 16, 150), replace=False)
    return torch.tensor(features[rows]).float(), torch.tensor(labels[rows]), int(labels.max()) + 1


def images(random: Generator, side: int, channels: int = 0) -> tuple[Tensor, Tensor]:
    """Handwritten digits, from 0 to 1 or standardised."""
    pixels, labels = _real("digits")
    rows = random.choice(len(labels), between(random, 8, 48), replace=False)
    small = torch.tensor(pixels[rows] / 16).float().view(-1, 1, 8, 8)
    tints = 1 - 0.4 * torch.rand(len(rows), channels or pick(random, 1, 3), 1, 1)
    large = functional.interpolate(small, side, mode="bilinear") * tints
    return pick(random, large, (large - large.mean()) / large.std()), torch.tensor(labels[rows])


def tokens(random: Generator, vocabulary: int, samples: int, length: int) -> Tensor:
    """With the long tail of a language. Id 0 is left for padding."""
    shares = 1 / np.arange(1, vocabulary)
    ids = random.permutation(np.arange(1, vocabulary))
    return torch.tensor(random.choice(ids, (samples, length), p=shares / shares.sum()))


def _added(model: nn.Sequential, *layers: nn.Module) -> str:
    """Append the layers, and return the name of the first."""
    name = str(len(model))
    model.extend(layers)
    return name


def mlp(random: Generator) -> Case:
    x, y, classes = table(random)
    activation = pick(random, nn.ReLU, nn.ReLU, nn.Tanh, nn.GELU, nn.SiLU, nn.Sigmoid, nn.ELU)
    norm = pick(random, None, None, nn.BatchNorm1d, nn.LayerNorm)
    case = Case(nn.Sequential(), x, y, head="", first="0")
    width = x.shape[1]
    for _ in range(between(random, 1, 2 if activation is nn.Sigmoid else 4)):
        layer = nn.Linear(width, width := between(random, 16, 512))
        name = _added(case.model, layer)
        case.trunk.append(name)
        if norm is None:
            case.unnormalised.append(name)
        else:
            name = _added(case.model, norm(width))
        if activation in (nn.Tanh, nn.Sigmoid):
            case.before_tanh.append(name)
        elif activation is not nn.ELU:
            case.before_relu.append(name)
        _added(case.model, activation(), nn.Dropout(pick(random, 0, 0.1, 0.5)))
    outputs = 1 if classes == 2 and random.random() < 0.5 else classes
    case.head = _added(case.model, nn.Linear(width, outputs))
    return case


def cnn(random: Generator) -> Case:
    side = pick(random, 16, 24, 28, 32)
    x, y = images(random, side)
    case = Case(nn.Sequential(), x, y, head="", first="0")
    has_norms = random.random() < 0.5
    channels = x.shape[1]
    for _ in range(between(random, 2, 3)):
        layer = nn.Conv2d(channels, channels := between(random, 8, 48), 3, padding=1)
        name = _added(case.model, layer)
        case.trunk.append(name)
        if has_norms:
            name = _added(case.model, nn.BatchNorm2d(channels))
        else:
            case.unnormalised.append(name)
        case.before_relu.append(name)
        _added(case.model, nn.ReLU(inplace=True), pick(random, nn.MaxPool2d, nn.AvgPool2d)(2))
    side = pick(random, 1, 2)
    _added(case.model, nn.AdaptiveAvgPool2d(side), nn.Flatten())
    width = between(random, 32, 128)
    _added(case.model, nn.Linear(channels * side**2, width), nn.ReLU())
    case.head = _added(case.model, nn.Linear(width, 10))
    return case


class Residual(nn.Module):
    def __init__(self, incoming: int, channels: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(incoming, channels, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(channels)
        self.conv2 = nn.Conv2d(channels, channels, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)
        self.skip = nn.Sequential()
        if stride > 1:
            self.skip.append(nn.Conv2d(incoming, channels, 1, stride, bias=False))
            self.skip.append(nn.BatchNorm2d(channels))

    def forward(self, x: Tensor) -> Tensor:
        branch = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        branch += self.skip(x)
        return self.relu(branch)


def resnet(random: Generator) -> Case:
    x, y = images(random, pick(random, 16, 20, 32))
    channels = between(random, 8, 24)
    stem = nn.Conv2d(x.shape[1], channels, 3, padding=1, bias=False)
    model = nn.Sequential(stem, nn.BatchNorm2d(channels), nn.ReLU())
    case = Case(model, x, y, head="", first="0", trunk=["0"], before_relu=["1"])
    for stride in (1, 2, 2):
        for _ in range(between(random, 1, 2)):
            name = _added(model, Residual(channels, channels := channels * stride, stride))
            case.before_relu.append(f"{name}.bn1")
            stride = 1
    _added(model, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    case.head = _added(model, nn.Linear(channels, 10))
    return case


class Recurrent(nn.Module):
    def __init__(self, random: Generator, vocabulary: int, classes: int, causal: bool) -> None:
        super().__init__()
        features = between(random, 16, 128)
        width = between(random, 16, 128)
        both_ways = not causal and random.random() < 0.5
        self.causal = causal
        self.embed = nn.Embedding(vocabulary, features, padding_idx=0)
        self.rnn = pick(random, nn.LSTM, nn.LSTM, nn.GRU)(
            features, width, between(random, 1, 3), batch_first=True, bidirectional=both_ways
        )
        self.head = nn.Linear(width * (1 + both_ways), classes)

    def forward(self, ids: Tensor) -> Tensor:
        states, _ = self.rnn(self.embed(ids))
        return self.head(states if self.causal else states[:, -1])


def lstm(random: Generator) -> Case:
    vocabulary = between(random, 30, 2000)
    ids = tokens(random, vocabulary, between(random, 8, 48), between(random, 8, 40))
    if random.random() < 0.5:
        model = Recurrent(random, vocabulary, vocabulary, causal=True)
        return Case(model, ids[:, :-1], ids[:, 1:], "head", causal=True, trunk=["embed"])
    classes = between(random, 2, 20)
    model = Recurrent(random, vocabulary, classes, causal=False)
    return Case(model, ids, torch.randint(classes, (len(ids),)), "head", trunk=["embed"])


class Attention(nn.Module):
    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.qkv = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.causal = causal

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, 4, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=self.causal)
        return self.out(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, width: int, causal: bool) -> None:
        super().__init__()
        self.norm1 = nn.LayerNorm(width)
        self.attention = Attention(width, causal)
        self.norm2 = nn.LayerNorm(width)
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        x = x + self.attention(self.norm1(x))
        return x + self.down(functional.gelu(self.up(self.norm2(x))))


class Vision(nn.Module):
    def __init__(self, random: Generator, channels: int, side: int) -> None:
        super().__init__()
        width = 8 * between(random, 3, 12)
        self.patches = nn.Conv2d(channels, width, side // 4, side // 4)
        self.token = nn.Parameter(torch.zeros(1, 1, width))
        self.places = nn.Parameter(torch.randn(1, 17, width) * 0.02)
        depth = between(random, 2, 6)
        self.blocks = nn.Sequential(*(Block(width, causal=False) for _ in range(depth)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, 10)

    def forward(self, x: Tensor) -> Tensor:
        x = self.patches(x).flatten(2).transpose(1, 2)
        x = torch.cat([self.token.expand(len(x), -1, -1), x], dim=1) + self.places
        return self.head(self.norm(self.blocks(x))[:, 0])


def _ups(model: nn.Module) -> list[str]:
    return [f"blocks.{depth}.up" for depth in range(len(model.blocks))]


def vit(random: Generator) -> Case:
    side = pick(random, 16, 28, 32)
    x, y = images(random, side)
    model = Vision(random, x.shape[1], side)
    return Case(model, x, y, "head", first="patches", trunk=["patches"], before_relu=_ups(model))


class Language(nn.Module):
    def __init__(self, random: Generator, vocabulary: int, length: int) -> None:
        super().__init__()
        width = 8 * between(random, 4, 16)
        self.embed = nn.Embedding(vocabulary, width)
        self.places = nn.Embedding(length, width)
        depth = between(random, 1, 4)
        self.blocks = nn.Sequential(*(Block(width, causal=True) for _ in range(depth)))
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, vocabulary, bias=False)
        if random.random() < 0.5:
            self.head.weight = self.embed.weight
            nn.init.normal_(self.embed.weight, std=0.02)
            nn.init.normal_(self.places.weight, std=0.02)

    def forward(self, ids: Tensor) -> Tensor:
        x = self.embed(ids) + self.places(torch.arange(ids.shape[1]))
        return self.head(self.norm(self.blocks(x)))


def gpt(random: Generator) -> Case:
    vocabulary = between(random, 60, 3000)
    ids = tokens(random, vocabulary, between(random, 2, 12), between(random, 12, 48))
    model = Language(random, vocabulary, ids.shape[1])
    return Case(model, ids[:, :-1], ids[:, 1:], "head", causal=True, before_relu=_ups(model))


def frozen_backbone(random: Generator) -> Case:
    """A convolutional network that was trained for a while, frozen under a new head."""
    case = pick(random, cnn, resnet)(random)
    optimiser = torch.optim.Adam(case.model.parameters(), 1e-3)
    for _ in range(30):
        optimiser.zero_grad()
        functional.cross_entropy(case.model(case.inputs), case.labels).backward()
        optimiser.step()
    case.model.requires_grad_(False)
    classes = between(random, 2, 30)
    case.model[-1] = nn.Linear(case.model[-1].in_features, classes)
    labels = torch.randint(classes, case.labels.shape)
    return Case(case.model, case.inputs, labels, case.head, first=case.first)


def zero_branches(random: Generator) -> Case:
    """Each residual branch starts at zero, and sometimes the head too."""
    case: Case = pick(random, resnet, vit, gpt)(random)
    zeroed = ("bn2", "attention.out", "down")
    is_tied = isinstance(case.model, Language) and case.model.head.weight is case.model.embed.weight
    with_head = not is_tied and random.random() < 0.3
    for name, module in case.model.named_modules():
        if name.endswith(zeroed) or (with_head and name == case.head):
            for parameter in module.parameters():
                nn.init.zeros_(parameter)
    if is_tied:  # with no branch to blur it, each token would predict itself
        case.model.norm.weight.data *= 0.3
    return case


def distilbert(random: Generator) -> Case:
    """The pretrained weights, which are downloaded once, with a new head."""
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    name = "distilbert/distilbert-base-uncased"
    classes = between(random, 2, 20)
    model = AutoModelForSequenceClassification.from_pretrained(
        name, num_labels=classes, use_kernels=False
    )
    model.distilbert.requires_grad_(bool(random.random() < 0.5))
    words = datasets.load_digits().DESCR.split()
    starts = random.choice(len(words) - 10, between(random, 4, 10), replace=False)
    texts = [" ".join(words[start : start + between(random, 3, 9)]) for start in starts]
    tokeniser = AutoTokenizer.from_pretrained(name)
    batch = tokeniser(texts, padding=True, truncation=True, max_length=16, return_tensors="pt")
    batch["labels"] = torch.randint(classes, (len(texts),))
    hidden = ["pre_classifier"]
    return Case(model, batch, None, "classifier", trunk=hidden, before_relu=hidden)


def gpt2(random: Generator) -> Case:
    """Hugging Face's, from a configuration. It shifts its labels itself."""
    from transformers import GPT2Config, GPT2LMHeadModel

    vocabulary = between(random, 200, 8000)
    depth = between(random, 2, 4)
    width = 32 * between(random, 2, 8)
    no_marks = {"bos_token_id": None, "eos_token_id": None}  # the usual ids are too large
    config = GPT2Config(vocab_size=vocabulary, n_embd=width, n_layer=depth, n_head=4, **no_marks)
    ids = tokens(random, vocabulary, between(random, 2, 6), between(random, 12, 40))
    ids[-1, -between(random, 1, 8) :] = 0
    labels = ids.masked_fill(ids == 0, -100)
    batch = {"input_ids": ids, "attention_mask": (ids != 0).long(), "labels": labels}
    ups = [f"transformer.h.{block}.mlp.c_fc" for block in range(depth)]
    return Case(GPT2LMHeadModel(config), batch, None, "lm_head", causal=True, before_relu=ups)


Builder = Callable[[Generator], Case]
MODELS: dict[str, Builder] = {
    "MLP": mlp,
    "CNN": cnn,
    "ResNet": resnet,
    "LSTM or GRU": lstm,
    "ViT": vit,
    "GPT": gpt,
    "frozen backbone": frozen_backbone,
    "branches that start at zero": zero_branches,
}
HUGGING_FACE: dict[str, Builder] = {"DistilBERT with a new head": distilbert, "GPT-2": gpt2}


def built(builder: Builder, random: Generator) -> Case:
    """A case that depends on `random` alone, in train or eval mode."""
    torch.manual_seed(int(random.integers(2**31)))
    case = builder(random)
    case.model.train(bool(random.random() < 0.7))
    return case
