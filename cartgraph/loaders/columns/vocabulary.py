"""What the words in a cell mean: event names, order statuses, stock and visibility, and the ways to write "none"."""

import re

from cartgraph.loaders.columns.names import normalize


def _by_word(meanings: dict[str, str]) -> dict[str, str]:
    """Turn a map from each meaning to its space-separated words into a map from each normalized word to its meaning."""
    return {normalize(word): meaning for meaning, words in meanings.items() for word in words.split()}


# What databases, spreadsheets, R and pandas write in an empty cell, in lower case.
MISSING = ("-", "\\n", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "(null)", "(not set)", "undefined")
# In a column of customers, sessions or orders, these also mean that there is none.
NOBODY = (
    *MISSING,
    *("n.a.", "--", "?", "nil", "(none)", "(blank)", "unknown", "anonymous", "guest", "gast", "walk-in", "walk in"),
    *("walk-in customer", "walk in customer", "guest customer", "guest user", "cash customer", "not logged in"),
)

EVENTS = _by_word(
    {
        "view": """view views viewed view_item view_product product_view product_viewed item_view detail detail_view
            page_view pv click clicks clicked browse view_content viewed_product""",
        "cart": """cart carts carted add_to_cart added_to_cart add_cart cart_add add_to_basket add_to_bag basket
            product_added product_added_to_cart""",
        "purchase": """purchase purchases purchased buy bought order orders ordered transaction sale sold
            order_completed ordered_product product_purchased checkout_completed""",
        "refund": """refund refunded return returned cancel cancelled canceled cancellation order_refunded
            order_cancelled credit""",
        "remove_from_cart": "remove_from_cart removed_from_cart remove_cart cart_remove product_removed",
        "skip": """skip begin_checkout checkout view_cart view_item_list impression search add_to_wishlist wishlist fav
            favorite favourite checkout_started cart_viewed product_list_viewed list_view select_item select_promotion
            view_promotion add_shipping_info add_payment_info""",
    }
)
# Parts of an unknown event's name that suggest what it is. They only word the question, and never answer it.
_EVENT_HINTS = {
    "skip": "wish|fav|search|impression|list|start|begin|fail|error|info|method|step",
    "remove_from_cart": "(remove|delete).*(cart|basket|bag)|(cart|basket|bag).*(remove|delete)",
    "refund": "refund|return|cancel",
    "purchase": "pay|paid|purchas|buy|order|conversion",
    "cart": "add.*(cart|basket|bag)|(cart|basket|bag).*add",
    "view": "^(product|item|detail|page)*(view|click|read|visit|open|seen)(ed)?(product|item|detail|page)*$",
}

ORDER_STATUSES = _by_word(
    {
        "paid": """paid complete completed pending processing processed shipped delivered dispatched fulfilled
            unfulfilled unshipped sent success successful succeeded approved authorized authorised captured confirmed
            accepted placed new open created invoiced settled received done finished ok on_hold in_progress in_process
            in_transit shipping packed picked_up ready_to_ship out_for_delivery awaiting_shipment awaiting_fulfillment
            awaiting_pickup payment_accepted payment_received partially_paid partially_refunded partially_shipped
            partially_fulfilled partially_returned partial_refund shipped_delivered_to_buyer bezahlt abgeschlossen
            versendet versandt geliefert in_bearbeitung payé payée terminé terminée expédié expédiée livré livrée
            en_cours pagado completado enviado entregado procesando pagato completato spedito consegnato pago concluído
            entregue betaald afgerond verzonden""",
        "unpaid": """unpaid failed declined expired denied rejected error abandoned fraud draft incomplete not_paid
            payment_failed payment_declined payment_error pending_payment payment_pending awaiting_payment
            checkout_draft fehlgeschlagen abgelehnt échoué échouée refusé fallido rechazado fallito recusado mislukt""",
        "cancelled": """cancelled canceled refunded fully_refunded returned void voided reversed chargeback
            charged_back refund storniert erstattet rückerstattet annulé annulée remboursé remboursée cancelado
            reembolsado devuelto annullato rimborsato devolvido geannuleerd terugbetaald""",
    }
)
_CANCELLED_PHRASE = re.compile(r"(order)?(cancell?ed|refunded|returned)((by|to)[a-z]+)?")

YES_OR_NO = _by_word(
    {"yes": "yes true t y on ja oui sí sim tak wahr vrai", "no": "no false f n off nein non não nee nie falsch faux"}
)
STOCK_WORDS = _by_word(
    {
        "yes": """available in_stock low_stock limited_stock limited_availability preorder presale backorder
            on_backorder build_to_order made_to_order online_only unlimited auf_lager lieferbar verfügbar vorrätig
            en_stock disponible disponibile disponível op_voorraad""",
        "no": """unavailable not_available out_of_stock no_stock not_in_stock not_stocked sold_out discontinued
            currently_unavailable temporarily_out_of_stock ausverkauft nicht_lieferbar nicht_verfügbar nicht_vorrätig
            épuisé rupture_de_stock indisponible agotado no_disponible esaurito esgotado uitverkocht""",
    }
)
VISIBILITY_WORDS = _by_word(
    {
        "yes": """active enabled published publish visible live public online listed catalog search catalog_search
            both aktiv actif activo attivo ativo actief""",
        "no": """inactive disabled draft archived hidden invisible private unlisted unpublished deleted pending trash
            offline not_visible not_visible_individually inaktiv entwurf inactif brouillon inactivo borrador""",
    }
)
ON_SALE_WORDS = YES_OR_NO | STOCK_WORDS | VISIBILITY_WORDS
_SOME_LEFT = re.compile(r"(in stock \(?|only )?(> ?\d+|[1-9]\d*\+?)( (available|left|in stock))*\)?", re.IGNORECASE)


def suggest_event(name: str) -> str | None:
    """Return the event that an unknown name most likely means, or None if its words suggest none."""
    return next((event for event, parts in _EVENT_HINTS.items() if re.search(parts, normalize(name))), None)


def order_status(text: str) -> str | None:
    """Return "paid", "unpaid" or "cancelled", or None for a status that we do not know."""
    word = normalize(text.removeprefix("wc-"))
    return "cancelled" if _CANCELLED_PHRASE.fullmatch(word) else ORDER_STATUSES.get(word)


def parse_availability(text: str) -> str | None:
    """Return "yes" or "no" for the words of a stock or visibility cell, or None for words that we do not know."""
    word = normalize(text.rpartition("schema.org/")[2])
    return "yes" if _SOME_LEFT.fullmatch(text) else ON_SALE_WORDS.get(word)
