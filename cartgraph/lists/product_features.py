"""Content vectors for products: a bag of tokens, weighted by how well each token tells the kind of product.

TF-IDF favours rare words, which are mostly the names of collections and colours. But products of one kind agree in
price and category, and those of one collection do not. So a word's weight here is the log-likelihood that it gains in
predicting the price and categories of a product from the other products that have it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, hstack

from cartgraph.core.data.id_index import Ids
from cartgraph.models.nearest import rows_of

# The vectors have a block of columns for each of these, and this is the most that it adds to two products' dot product.
BLOCK_WEIGHTS = {"kind": 1.0, "description": 0.4, "category": 0.5, "attribute": 0.55}
NAME_FIELDS = {"word": 1.0, "word pair": 0.5, "word ending": 0.3}
MIN_GAIN = 0.15  # added to every token's, so that with no prices or categories all tokens count alike
# Added to a block's squared length when it is normalised. A name with no telling word, or a brand that most of the
# catalogue has, then counts for little.
SHRINKAGE = {"kind": 0.1, "attribute": 9}
CATEGORY_GAIN_WEIGHT = 0.5  # beside the price's
# How much more the last word of a name counts than the first, as a logarithm. Most languages put the noun last. The
# correlation between a word's position and its gain adds to this, and reverses it for languages that do not.
PRIOR_POSITION_SLOPE, POSITION_EVIDENCE, MAX_POSITION_SLOPE = 1.5, 15, 2.5


@dataclass(frozen=True, eq=False)
class ContentEncoder:
    """A weighted bag-of-words encoder, like TF-IDF, that turns products' tokens into sparse content vectors.

    It holds a vocabulary of the tokens of `product_tokens.tokenise`, and each token's weight in each block of columns.
    """

    vocabulary: Ids
    weights: np.ndarray  # float32, [vocabulary, BLOCK_WEIGHTS]
    reliability: np.ndarray  # float32, [vocabulary]: from 0 to 1, and low for a category such as "Sale"

    @classmethod
    def fit(cls, tokens: pd.DataFrame, prices: np.ndarray) -> "ContentEncoder":
        """Learn the weights from a catalogue's tokens, and from its `prices`, which are NaN where unknown."""
        # A single word may still match a product that is loaded later.
        tokens = tokens[tokens["token"].duplicated(keep=False) | (tokens["field"] != "word pair")]
        column, vocabulary = pd.factorize(tokens["token"])
        present = _indicator(tokens["product"].to_numpy(), column, (len(prices), len(vocabulary)))
        field = tokens["field"].to_numpy(object)[np.unique(column, return_index=True)[1]]
        counts, is_category = present.sum(axis=0), field == "category"

        price_gain = _price_gain(present, np.log(prices + 0.1))
        reliability = _reliability(price_gain, counts, is_category)
        gain = np.maximum(price_gain + CATEGORY_GAIN_WEIGHT * _category_gain(present, reliability * is_category), 0)
        position = np.bincount(column, tokens["position"], len(counts)) / (counts + 1)
        slope = _position_slope(position, gain, counts * (field == "word"))
        kind = (gain + MIN_GAIN) * np.log1p(counts)
        rarity = np.log((len(prices) + 1) / counts)
        by_block = {
            "kind": kind * np.exp(slope * position) * pd.Series(field).map(NAME_FIELDS).fillna(0).to_numpy(float),
            "description": (gain + MIN_GAIN) * rarity * (field == "description") * (counts <= max(len(prices) / 4, 4)),
            "category": rarity * is_category,
            "attribute": rarity * (field == "attribute") * (counts > 1),
        }
        weights = np.stack([by_block[block] for block in BLOCK_WEIGHTS], axis=1, dtype=np.float32)
        return cls(Ids(vocabulary.to_numpy(object)), weights, reliability)

    def encode(self, tokens: pd.DataFrame, products: int) -> csr_array:
        """Return a sparse matrix with a content vector, of length at most 1, for each product.

        `tokens` is a table from `tokenise`, and `products` is the number of products. Unknown tokens are ignored.
        """
        column = self.vocabulary.find(tokens["token"].to_numpy(object))
        known = column >= 0
        present = _indicator(tokens["product"].to_numpy()[known], column[known], (products, len(self.vocabulary)))
        blocks = []
        for (block, share), weights in zip(BLOCK_WEIGHTS.items(), self.weights.T, strict=True):
            vectors = present @ diags_array(weights)
            lengths = np.sqrt(vectors.power(2).sum(axis=1) + SHRINKAGE.get(block, 1e-6))
            scale = np.sqrt(share / sum(BLOCK_WEIGHTS.values())) / lengths
            blocks.append(diags_array(scale) @ vectors @ diags_array(np.sqrt(self.reliability)))
        # Interleave the blocks, so that a token keeps its columns when the vocabulary is extended.
        joined = hstack(blocks, format="csr", dtype=np.float32)
        block_of, token = np.divmod(joined.indices, max(len(self.vocabulary), 1))
        return csr_array((joined.data, token * len(blocks) + block_of, joined.indptr), joined.shape)

    def extended(self, other: "ContentEncoder") -> "ContentEncoder":
        """Return an encoder with this one's tokens and weights, followed by those that only `other` has."""
        new = self.vocabulary.rows_of(other.vocabulary) < 0
        return ContentEncoder(
            Ids(np.append(self.vocabulary.values, other.vocabulary[new])),
            np.concatenate([self.weights, other.weights[new]]),
            np.append(self.reliability, other.reliability[new]),
        )


def _indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    """Return a sparse matrix with a 1 at each given row and column."""
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _price_gain(present: csr_array, log_prices: np.ndarray) -> np.ndarray:
    """Return how well each token predicts prices, as its mean leave-one-out gain in log-likelihood.

    `present` is the 0/1 matrix of products by tokens. A product's price is predicted by a Student t distribution around
    the other products that have the token, and the gain is relative to predicting it from the whole catalogue.
    """
    priced = np.isfinite(log_prices)
    if not priced.any() or (variance := log_prices[priced].var()) < 1e-6:
        return np.zeros(present.shape[1])
    present = present[priced]
    token, price = present.indices, (log_prices[priced] - log_prices[priced].mean())[rows_of(present)]
    # For each occurrence of a token: the count, sum and sum of squares of the token's other products' prices.
    count, total, squares = (np.bincount(token, price**power)[token] - price**power for power in (0, 1, 2))
    mean = total / (count + 0.3)
    spread = (squares - 2 * mean * total + count * mean**2 + variance) / (count + 2)

    def log_density(error: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Return the log density of a Student t with 4 degrees of freedom, up to a constant."""
        return -0.5 * np.log(variance) - 2.5 * np.log1p(error**2 / variance / 4)

    gains = (log_density(price - mean, spread) - log_density(price, variance)) * (count > 0)
    return np.bincount(token, gains, present.shape[1]) / (present.sum(axis=0) + 1)


def _category_gain(present: csr_array, reliability: np.ndarray) -> np.ndarray:
    """Return how much more often than chance two products with each token share a category, as a logarithm.

    `reliability` weights each category's token, and is 0 for every other token.
    """
    present = present[present @ reliability > 0]  # the products that have a category
    counts = present.sum(axis=0)
    # Leave out the top of the tree, which nearly all products share.
    categories = np.flatnonzero((reliability > 0) & (counts <= present.shape[0] / 2))
    together = (present.T @ present[:, categories]).tocsr()  # [tokens, categories]: the products that have both
    token, category, both = rows_of(together), categories[together.indices], together.data
    chance = counts[category] / present.shape[0]
    smoothed_share = (both - 1 + 3 * chance) / (counts[token] - 1 + 3)  # among the token's other products
    gains = reliability[category] * both * np.log(smoothed_share / chance)
    return np.bincount(token, gains, len(counts)) / (together.sum(axis=1) + 1)


def _position_slope(position: np.ndarray, gain: np.ndarray, counts: np.ndarray) -> float:
    """Return the log of how much more a name's last word should count than its first.

    It is estimated from the correlation between words' positions and their gains, and is negative for a catalogue whose
    names start with the kind of product.
    """
    if np.count_nonzero(counts) < 2:
        return PRIOR_POSITION_SLOPE
    (position_variance, covariance), (_, gain_variance) = np.cov(position, gain, aweights=counts)
    correlation = covariance / np.sqrt(position_variance * gain_variance + 1e-12)
    return np.clip(PRIOR_POSITION_SLOPE + POSITION_EVIDENCE * correlation, -MAX_POSITION_SLOPE, MAX_POSITION_SLOPE)


def _reliability(price_gain: np.ndarray, counts: np.ndarray, is_category: np.ndarray) -> np.ndarray:
    """Return a weight from 0 to 1 for each token, which is 1 for every token that is not a category.

    A category is rated by how well it predicts prices, relative to the catalogue's better categories.
    """
    reliability = np.ones(len(counts), np.float32)
    if is_category.any():
        gain = np.maximum(price_gain[is_category], 0) + MIN_GAIN
        good = np.quantile(gain, 0.75, weights=counts[is_category], method="inverted_cdf")
        reliability[is_category] = np.minimum(gain / good, 1)
    return reliability
