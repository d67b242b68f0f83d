"""The published model and its product index, each opened from the home when it is first needed."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from cartgraph.core.errors import ModelError
from cartgraph.core.runtime.progress import log
from cartgraph.graphstore.lists.list_reader import Publication
from cartgraph.shop.model_store import ModelStore

if TYPE_CHECKING:
    from cartgraph.core.model import Model
    from cartgraph.lists.list_basis import ListBasis
    from cartgraph.lists.product_index import ProductIndex


class PublishedModel:
    """Lazy access to the saved files of one publish: the model, the product index and the list basis."""

    def __init__(self, home: Path, publication: Publication) -> None:
        self._models, self.publication = ModelStore(home), publication

    @cached_property
    def model(self) -> "Model":
        """The model. It raises a `ModelError` if this version of cartgraph cannot score with it."""
        return self._models.open(self.publication.model_version)

    @cached_property
    def usable_model(self) -> "Model | None":
        """The model, or None if it cannot score, in which case live lists come from the stored edges."""
        try:
            return self.model
        except ModelError as error:
            log.warning("%s Until then, live lists come from the stored ones.", error)
            return None

    @cached_property
    def index(self) -> "ProductIndex":
        """What the publish worked out about products: their links, top lists and attributes."""
        from cartgraph.lists.product_index import ProductIndex

        return ProductIndex.load(self._folder())

    @cached_property
    def basis(self) -> "ListBasis":
        """The fingerprint of the data behind the stored lists, which tells whether one is still up to date."""
        from cartgraph.lists.list_basis import ListBasis

        return ListBasis.load(self._folder())

    def _folder(self) -> Path:
        """Return the folder of the publication's index and basis, or raise a `ModelError` if it is missing."""
        name = self.publication.evidence
        folder = self._models.folder / self._models.record(self.publication.model_version).version
        if not (folder / name).exists():
            raise ModelError(f"{folder} lacks {name}; run `cartgraph publish` to make it again.")
        return folder / name
