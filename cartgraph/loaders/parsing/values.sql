-- Text as shops type it, to values. Each macro gives NULL for what it cannot read.

-- An id with none of these characters is its own stored form, which spares most rows the trip to Python.
CREATE MACRO stored_id(typed, personal, floated) AS
    CASE WHEN regexp_matches(typed, '[.@:]') THEN stored_ids(typed, personal, floated) ELSE typed END;

-- Letter case, spaces and punctuation do not tell names apart.
CREATE MACRO squash(text) AS regexp_replace(lower(text), '[^\pL\pN]', '', 'g');

-- The ways to write "nothing" where a number, a time or a yes is due. Ids never pass through here.
CREATE MACRO stated(text) AS
    CASE WHEN text ^@ '0000-00-00' THEN NULL
    WHEN strlen(text) > 4 OR lower(text) NOT IN ('-', '\n', 'na', 'n/a', '#n/a', 'nan', 'nat', 'null', 'none') THEN text END;

-- A number without its currency and the spaces or apostrophes that group it. "(5)" and "5-" are negative.
CREATE MACRO figure(text) AS
    CASE WHEN regexp_full_match(text, '-?[\d.,]+') THEN text
    WHEN regexp_full_match(text, '[-−+(]?[\pL\p{Sc}\pZ]*(?:\pL\.\pZ?)?[-−+]?[\d.,''’\pZ]*\d[\pL\p{Sc}\pZ]*\.?[-)]?')
    THEN if(regexp_matches(text, '[-−(]'), '-', '')
        || regexp_replace(regexp_replace(text, '\pL\.|\.$', '', 'g'), '[^\d.,]', '', 'g') END;

-- The decimal mark that a figure proves: '?' for 1,234 and 1.234, and NULL for a whole number.
CREATE MACRO decimal_mark(figure) AS
    CASE WHEN NOT regexp_matches(figure, '[.,]') THEN NULL
    WHEN regexp_full_match(figure, '-?[1-9]\d{0,2}[.,]\d{3}') THEN '?'
    WHEN regexp_full_match(figure, '-?(\d*|\d{1,3}(,\d{2,3})+)\.\d*|-?\d{1,3}(,\d{2,3})+,\d{3}') THEN '.'
    WHEN regexp_full_match(figure, '-?(\d*|\d{1,3}(\.\d{3})+),\d*|-?\d{1,3}(\.\d{3}){2,}') THEN ','
    ELSE '!' END;

-- `mark` is the column's, and settles only the figures that could be read two ways.
CREATE MACRO number(text, mark) AS
    CASE WHEN regexp_full_match(text, '-?\d{1,15}(\.\d\d?)?|-?\d(\.\d+)?[eE][-+]?\d\d?') THEN text::DOUBLE
    WHEN strlen(text) <= 40 THEN list_transform([figure(text)], lambda f: try_cast(
        CASE replace(coalesce(decimal_mark(f), '.'), '?', mark)
        WHEN '.' THEN replace(f, ',', '') WHEN ',' THEN replace(replace(f, '.', ''), ',', '.') END AS DOUBLE))[1] END;

CREATE MACRO truth(text) AS
    CASE WHEN squash(text) IN ('true', 't', 'yes', 'y', 'on', 'available', 'instock', 'limitedavailability',
        'preorder', 'backorder', 'onbackorder', 'active', 'enabled', 'published', 'publish', 'visible') THEN true
    WHEN squash(text) IN ('false', 'f', 'no', 'n', 'off', 'unavailable', 'notavailable', 'outofstock', 'soldout',
        'discontinued', 'inactive', 'disabled', 'draft', 'archived', 'hidden', 'private', 'unlisted', 'unpublished',
        'deleted') THEN false
    ELSE number(text, '.') > 0 END;

-- Cut short, not rounded, so that every spelling of a moment agrees.
CREATE MACRO milliseconds(instant) AS epoch_us(instant) // 1000;

-- Seconds, milliseconds, microseconds and nanoseconds since 1970 differ by their size.
CREATE MACRO since_1970(n) AS
    (CASE WHEN n < 1e11 THEN floor(round(n * 1e6) / 1e3) WHEN n < 1e14 THEN floor(n)
    WHEN n < 1e17 THEN floor(n / 1e3) WHEN n < 1e20 THEN floor(round(n / 1e3) / 1e3) END)::BIGINT;

CREATE MACRO calendar_day(text, day_first) AS list_transform(
    [regexp_replace(regexp_replace(text, '(\d)(st|nd|rd|th)\b', '\1'), '[-./, ]+', '-', 'g')],
    lambda day: coalesce(
        if(day_first, try_strptime(day, ['%d-%m-%y', '%d-%m-%Y']), try_strptime(day, ['%m-%d-%y', '%m-%d-%Y'])),
        try_strptime(day, ['%d-%b-%y', '%d-%b-%Y', '%d-%B-%Y', '%b-%d-%Y', '%B-%d-%Y', '%a-%d-%b-%Y', '%a-%b-%d-%Y',
            '%A-%d-%B-%Y', '%A-%B-%d-%Y']),
        if(regexp_matches(day, '^\d{4}-'), try_strptime(day, '%Y-%m-%d'), NULL)))[1];

-- Any other spelling is taken apart and put together again as ISO. Zone letters such as CST name several zones.
CREATE MACRO as_iso(text, day_first) AS list_transform(
    [regexp_extract(text, '(?i)^(.*?)(?:[T ,:]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\pZ?(?:([ap])\.?m\.?)? ?'
        || '(?:Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?| \w+/\w+)?)?$', ['day', 'h', 'm', 's', 'fraction', 'half', 'zone'])],
    lambda p: strftime(calendar_day(p.day, day_first), '%Y-%m-%d ')
        || if(p.half = '', ('0' || p.h)::INT, p.h::INT % 12 + if(lower(p.half) = 'p', 12, 0))
        || ':' || lpad(p.m, 2, '0') || ':' || lpad(p.s, 2, '0') || '.' || p.fraction || '0'
        || if(p.zone = '' AND regexp_matches(text, '(?i)(Z|UTC|GMT)$'), 'Z', p.zone))[1];

-- Milliseconds since 1970, UTC.
CREATE MACRO moment(text, day_first) AS
    CASE WHEN regexp_full_match(text, '\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z| UTC|[+-]\d\d(:?\d\d)?)?)?')
    THEN milliseconds(try_cast(text AS TIMESTAMPTZ))
    WHEN regexp_full_match(text, '(19|20)\d\d[01]\d[0-3]\d(\d{6})?')
    THEN milliseconds(try_strptime(rpad(text, 14, '0'), '%Y%m%d%H%M%S')::TIMESTAMPTZ)
    WHEN regexp_full_match(text, '\d+([.,]\d+)?|\d\.\d{9,}[eE]\+?\d\d?') THEN since_1970(replace(text, ',', '.')::DOUBLE)
    WHEN strlen(text) <= 60 THEN milliseconds(try_cast(as_iso(text, day_first) AS TIMESTAMPTZ)) END;

-- Whether now lies between two dates, either of which may be open. A day with no hour runs to its end.
CREATE MACRO in_force(start, stop) AS
    coalesce(moment(start, true) <= milliseconds(now()), true)
    AND coalesce(milliseconds(now()) <= moment(stop, true) + if(contains(stop, ':'), 0, 86400000), true);

-- A name that becomes a node. Accents and spaces that only look alike would make two nodes of one.
CREATE MACRO label(text) AS replace(nfc_normalize(text), chr(160), ' ');

-- The distinct items of a cell: a JSON list, or text with separators.
CREATE MACRO items(text, separators) AS list_sort(list_distinct(list_transform(
    CASE WHEN text ^@ '[' AND json_valid(text) THEN from_json(text, '["VARCHAR"]')
    ELSE regexp_split_to_array(text, separators) END,
    lambda item: nullif(trim(label(item)), ''))));

CREATE MACRO category_path(text) AS nullif(trim(regexp_replace(text, '(\s*>)+\s*', ' > ', 'g'), ' >'), '');
CREATE MACRO categories(text) AS
    list_sort(list_distinct(list_transform(items(text, '\|'), lambda path: category_path(path))));

-- A spreadsheet counts days from the end of 1899.
CREATE MACRO from_serial(days) AS
    milliseconds((TIMESTAMP '1899-12-30' + to_seconds(round(replace(days, ',', '.')::DOUBLE * 86400)))::TIMESTAMPTZ);

CREATE MACRO bounded(value, low, high) AS
    list_transform([value], lambda v: CASE WHEN v BETWEEN low AND high THEN v END)[1];

-- Takes off the apostrophe with which our own CSV output keeps a spreadsheet from running an id (core/spreadsheet.py).
CREATE MACRO revived(text) AS
    CASE WHEN text ^@ '''' AND regexp_matches(text, '^''+([\t\r]|\s*[=+\-@])') THEN text[2:] ELSE text END;

CREATE MACRO longest(texts) AS list_reduce(texts, lambda a, b: if(strlen(a) > strlen(b), a, b));
