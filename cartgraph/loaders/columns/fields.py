"""The fields of each kind of file, and the column names that each field usually goes by."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from cartgraph.loaders.columns.names import normalize, split_column_name

# A field's own name is preferred. Its other names come in tiers, separated by semicolons: a later tier counts only
# if the file has no name from an earlier one. A field with None is filled only by a layout or by --map.
_CUSTOMER = """user_id user customer uid member_id buyer_id shopper_id account_id reviewer_id customer_number
    customer_no customer_code customer_key cust_id member_number; buyer client shopper member"""
_EMAIL = "e_mail_address customer_email user_email buyer_email; billing_email email_billing"
_VISITOR = "visitor client_id user_pseudo_id anonymous_id domain_userid cookie_id distinct_id"
_ANY_PERSON = f"{_CUSTOMER}; email {_EMAIL}; visitor_id {_VISITOR}; ip ip_address; customer_name buyer_name"
_SKU = "product_sku item_sku variant_sku line_item_sku seller_sku"
_PRODUCT = f"""item_id stock_code product_code item_code article_id article_number item_number item_no product_number
    product_no product_key asin isbn movie_id artist_id handle_id listing_id aid; sku {_SKU}; item product; variant_id
    handle"""
_NAME = "product_name item_name product_title item_title line_item_name"
_BRAND = "brand_name product_brand item_brand manufacturer; vendor"
_CATEGORY = """categories category_name product_category item_category; category_path category_code product_type;
    category_id department"""

FIELDS: dict[str, dict[str, str | None]] = {
    "events": {
        "customer_id": _CUSTOMER,
        "email": _EMAIL,
        "visitor_id": f"{_VISITOR}; device_id; ip ip_address",
        "product_id": _PRODUCT,
        "event": """event_type event_name action behavior behaviour behavior_type interaction interaction_type
            activity feedback_type action_type; type""",
        "time": """timestamp ts datetime event_time event_timestamp created_at occurred_at order_date invoice_date
            purchase_date transaction_date order_time unix_time purchased_at ordered_at; date event_date day""",
        "timezone": "tz utc_offset",
        "session_id": "session user_session visit_id",
        "order_id": """order order_number order_no invoice invoice_no invoice_number invoice_id transaction_id
            receipt_id receipt_no basket_id; cart_id sale_id bill_no""",
        "price": "unit_price item_price product_price price_each item_cost line_item_price",
        "quantity": "qty units item_quantity quantity_ordered qty_ordered",
        "refunded_quantity": "qty_refunded quantity_refunded returned_quantity quantity_returned",
        "name": f"{_NAME}; title description item_description; item product",
        "brand": _BRAND,
        "category": _CATEGORY,
        "sku": f"{_SKU}; variant_id",
        "status": "order_status financial_status payment_status",
        "cancelled": "canceled is_cancelled is_canceled is_refunded is_returned",
        "cancelled_at": "canceled_at refunded_at",
    },
    "products": {
        "product_id": "id url_handle identificador_de_url " + _PRODUCT,
        "parent_id": "parent parent_sku item_group_id",
        "sku": f"{_SKU} product_code_sku; variant_id",
        "name": f"{_NAME} title; nom nombre nome naam",
        "description": "product_description item_description body_html; long_description; short_description",
        "category": _CATEGORY,
        "brand": _BRAND,
        "tags": "tag keywords labels",
        "price": "unit_price regular_price list_price retail_price",
        "sale_price": "special_price",
        "sale_starts": "sale_start sale_start_date special_price_from special_from_date date_on_sale_from",
        "sale_ends": "sale_end sale_end_date special_price_to special_to_date date_on_sale_to",
        "sale_applies": "on_sale",
        "available": """availability in_stock is_available is_in_stock stock_status; stock inventory stock_quantity
            inventory_quantity quantity qty""",
        "sold_out": "out_of_stock is_sold_out is_out_of_stock",
        "published": """status active is_active visible is_visible visibility enabled is_enabled is_published
            available_for_order""",
        "hidden": """discontinued deleted archived disabled draft inactive is_hidden is_discontinued is_deleted
            is_archived is_disabled is_draft deleted_at archived_at""",
        "url": "link product_url permalink",
        "image": "image_url image_link image_src img picture thumbnail",
        "gift_card": "is_gift_card",
        "warehouse": "warehouse_id location location_id source_code",
        "stock": None,
        "backorder": None,
        "variant_name": None,
        "variant_options": None,
        "slug": None,
        "time": None,
    },
    "customers": {
        "customer_id": "id " + _ANY_PERSON,
        "age": "age_group age_range",
        "gender": "sex",
        "location": "country region state city",
    },
    "triples": {
        "subject": "head source from head_id",
        "predicate": "relation relationship relation_id",
        "object": "tail target to tail_id",
        "subject_type": "head_type",
        "object_type": "tail_type",
    },
    "aliases": {
        "alias": "alias_id old_id from visitor_id anonymous_id user_pseudo_id client_id",
        "id": "canonical canonical_id new_id to; customer_id user_id email e_mail_address customer_email",
        "kind": "type",
    },
    "rules": {
        "action": "rule",
        "target": "product_id sku",
        "kind": "type target_type",
        "with": "partner",
        "weight": "factor",
        "start": "starts start_date from",
        "end": "ends end_date until to",
        "placement": "placements widget",
    },
    # The id lists and pairs that other commands take.
    "table": {"customer_id": f"{_ANY_PERSON}; id", "product_id": f"{_PRODUCT}; id"},
}
REQUIRED = {
    "events": ("product_id",),
    "products": ("product_id",),
    "customers": ("customer_id",),
    "triples": ("subject", "predicate", "object"),
    "aliases": ("alias", "id"),
    "rules": ("action", "target"),
}
# The ids that say whose event a row is, in order of preference.
PERSON_FIELDS = ("customer_id", "email", "visitor_id")
# Fields that change no list, or only substitute for another. If two columns match one, the first is taken.
MINOR_FIELDS = ("description", "warehouse", "gift_card", "sale_starts", "sale_ends", "email", "visitor_id")
# The fields that all lines of one order share.
ORDER_FIELDS = (*PERSON_FIELDS, "session_id", "time", "timezone", "status", "cancelled", "cancelled_at")
# Fields that may come from several columns at once. A row takes the least favourable of their values.
COMBINED_FIELDS = ("status", "cancelled", "published", "hidden")

# The last tier of an event's or a product's field: German, French, Spanish, Italian, Portuguese and Dutch.
TRANSLATED = {
    "customer_id": """kundennummer kunden_id kunden_nr kunde id_client numéro_client code_client id_cliente cliente_id
        código_cliente codice_cliente cliente klantnummer klant_id""",
    "product_id": """artikelnummer artikel_nr art_nr produkt_id produktnummer id_produit code_produit code_article ugs
        id_producto producto_id código_producto codice_prodotto codice_articolo id_produto produto_id""",
    "order_id": """bestellnummer bestell_nr auftragsnummer rechnungsnummer id_commande numéro_de_commande id_pedido
        pedido_id número_de_pedido pedido numero_ordine id_ordine bestelnummer ordernummer""",
    "time": "datum bestelldatum date_de_commande fecha fecha_pedido data_ordine data_do_pedido besteldatum",
    "quantity": "menge anzahl quantité qté cantidad quantità quantidade aantal",
    "status": "bestellstatus zahlungsstatus statut état estado stato situação",
    "price": "preis einzelpreis prix prix_unitaire precio precio_unitario prezzo preço prijs",
    "name": "produktname artikelname bezeichnung nom_du_produit nombre_del_producto nome_do_produto productnaam",
    "description": "beschreibung descripción descrizione descrição beschrijving",
    "category": "kategorie kategorien catégorie categoría categorías categorieën",
    "brand": "marke hersteller marque marca merk",
    "available": """bestand lagerbestand verfügbar verfügbarkeit disponible disponibilité disponibilidad existencias
        disponibile giacenza estoque voorraad""",
    "published": "aktiv veröffentlicht actif publié activo publicado attivo pubblicato ativo actief",
}
# Other words of English column names. With the usual names, they tell an English header from one that is not.
_OTHER_ENGLISH = """overall stars dow hour minute position seq sequence step times visits fulfillment fulfilment index
    promotion row unnamed address age amount author barcode billing campaign channel city class code color colour
    comment condition cost count country coupon created currency device discount featured first flag gender genre group
    has height is label last length level market material medium method mode model month new note number page payment
    phone position postal profit rank rate rating referrer region revenue review sales score season segment seller ship
    shipping size source split state store style subtotal supplier tax total unit updated value week weight width year
    zip"""


@dataclass(frozen=True)
class FieldSpec:
    """The schema expected of a source: its kind of file, such as "events", and its required and optional fields."""

    kind: str
    required: Sequence[str]
    optional: Sequence[str]

    @classmethod
    def all_of(cls, kind: str, kept_columns: Sequence[str] = ()) -> "FieldSpec":
        """Return the spec with every field of a kind of file.

        For "products", it also has a field for each of `kept_columns`, which the shop chose to keep as tags.
        """
        kept = [kept_field(column) for column in kept_columns if kind == "products"]
        return cls(kind, REQUIRED[kind], [*(field for field in FIELDS[kind] if field not in REQUIRED[kind]), *kept])

    @property
    def fields(self) -> list[str]:
        return [*self.required, *self.optional]


KEPT_PREFIX = "tags:"


def kept_field(column: str) -> str:
    """Return the field for a catalogue column that is kept as tags, such as `tags:colour`."""
    return KEPT_PREFIX + column.strip().lower()


@cache
def usual_names(kind: str, field: str) -> list[set[str]]:
    """Return a field's normalized names, in tiers from the most to the least preferred."""
    others = FIELDS[kind].get(field)
    if others is None:
        return []
    translated = TRANSLATED.get(field, "") if kind in ("events", "products") else ""
    return [set(map(normalize, tier.split())) for tier in [field, *others.split(";"), translated]]


def is_english(column: str) -> bool:
    """Return whether a column's name has an English word that we know, so that its name is evidence of its use."""
    return not _english_words().isdisjoint([normalize(column), *split_column_name(column)])


@cache
def _english_words() -> frozenset[str]:
    """Return the English words of all the column names that we know, normalized."""
    names = " ".join(f"{field} {others or ''}" for fields in FIELDS.values() for field, others in fields.items())
    return frozenset([*split_column_name(f"{names} {_OTHER_ENGLISH}"), *map(normalize, names.split())])
