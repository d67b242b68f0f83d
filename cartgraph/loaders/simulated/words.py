"""The words that the simulated catalogue is made of."""

from typing import NamedTuple


class Aisle(NamedTuple):
    """A category, with the word for its products and their typical price."""

    department: str
    name: str
    product: str
    price: float
    is_consumable: bool = False


# In pairs: what is in one aisle goes with what is in the other.
AISLES = (
    Aisle("Kitchen", "Teapots", "Teapot", 34),
    Aisle("Kitchen", "Tea", "Loose Tea", 8, is_consumable=True),
    Aisle("Kitchen", "Grinders", "Coffee Grinder", 58),
    Aisle("Kitchen", "Coffee", "Coffee Beans", 11, is_consumable=True),
    Aisle("Kitchen", "Plates", "Dinner Plate", 14),
    Aisle("Kitchen", "Bowls", "Soup Bowl", 12),
    Aisle("Living", "Lanterns", "Lantern", 29),
    Aisle("Living", "Candles", "Candle", 9, is_consumable=True),
    Aisle("Living", "Throws", "Wool Throw", 72),
    Aisle("Living", "Cushions", "Cushion", 26),
    Aisle("Garden", "Planters", "Planter", 22),
    Aisle("Garden", "Seeds", "Seed Mix", 4, is_consumable=True),
    Aisle("Bath", "Soap Dishes", "Soap Dish", 13),
    Aisle("Bath", "Soap", "Soap Bar", 5, is_consumable=True),
    Aisle("Bath", "Towels", "Bath Towel", 24),
    Aisle("Bath", "Mats", "Bath Mat", 28),
    Aisle("Desk", "Pens", "Fountain Pen", 45),
    Aisle("Desk", "Ink", "Bottled Ink", 10, is_consumable=True),
    Aisle("Outdoors", "Bags", "Day Pack", 64),
    Aisle("Outdoors", "Bottles", "Flask", 21),
)
STYLES = ("Nordic", "Rustic", "Coastal", "Alpine", "Heritage", "Botanic", "Urban", "Meadow", "Desert", "Orchard")
COLOURS = ("Sage", "Amber", "Slate", "Ivory", "Indigo", "Coral")
BLENDS = ("Morning", "Midnight", "Summer", "Winter", "Forest", "Harvest")
BRAND_STARTS = ("Fern", "Alder", "Bram", "Thistle", "Wren", "Heather", "Moss", "Larch", "Sorrel", "Tansy", "Quill")
BRAND_ENDS = ("wick", "holt", "mere", "dale", "stow", "combe", "garth")
PLACES = ("North", "South", "East", "West", "Midlands", "Islands")
