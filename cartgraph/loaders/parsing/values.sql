-- Text as shops type it, to values. Each macro gives NULL for what it cannot read.

-- Most ids are plainly their own stored form, which spares them the trip to Python. `personal`
-- says that the id may be an address, and `of_person` that it may also be a name.
CREATE MACRO stored_id(typed, personal, of_person, floated) AS
    CASE WHEN floated OR (personal AND (contains(typed, '@') OR contains(typed, ':') OR typed LIKE '%.%.%.%'))
        OR (of_person AND (contains(typed, ' ') OR strlen(typed) != length(typed)))
    THEN stored_ids(typed, personal, of_person, floated) ELSE typed END;

-- Letter case, spaces and punctuation do not tell names apart.
CREATE MACRO normalized(text) AS regexp_replace(lower(text), '[^\pL\pN]', '', 'g');

-- NULL for the ways to write "nothing", such as NULL and #N/A. Product ids never pass through here.
CREATE MACRO stated(text) AS CASE WHEN strlen(text) > 9 OR NOT is_missing(lower(text)) THEN text END;
CREATE MACRO stated_time(text) AS CASE WHEN NOT (text ^@ '0000-00-00' OR text = '0') THEN stated(text) END;
-- The same for text from inside JSON, which has not been trimmed.
CREATE MACRO filled(text) AS nullif(nullif(trim(text), '(not set)'), '');

-- A number without its currency and the spaces or apostrophes that group it. "(5)" and "5-" are negative.
CREATE MACRO bare_number(text) AS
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
    CASE WHEN text = '1' THEN 1.0::DOUBLE
    WHEN regexp_full_match(text, '-?\d{1,15}(\.\d\d?)?|-?\d(\.\d+)?[eE][-+]?\d\d?') THEN text::DOUBLE
    WHEN strlen(text) <= 40 THEN list_transform(
        [bare_number(translate(text, '０１２３４５６７８９．，', '0123456789.,'))],
        lambda f: try_cast(
        CASE replace(coalesce(decimal_mark(f), '.'), '?', mark)
        WHEN '.' THEN replace(f, ',', '') WHEN ',' THEN replace(replace(f, '.', ''), ',', '.') END AS DOUBLE))[1] END;

-- Cut short, not rounded, so that every spelling of a moment agrees.
CREATE MACRO milliseconds(instant) AS epoch_us(instant) // 1000;

-- Seconds, milliseconds, microseconds and nanoseconds since 1970 differ by their size.
CREATE MACRO since_1970(n) AS
    (CASE WHEN n < 1e11 THEN floor(round(n * 1e6) / 1e3) WHEN n < 1e14 THEN floor(n)
    WHEN n < 1e17 THEN floor(n / 1e3) WHEN n < 1e20 THEN floor(round(n / 1e3) / 1e3) END)::BIGINT;

CREATE MACRO calendar_day(text, day_first) AS list_transform(
    [regexp_replace(regexp_replace(text, '(\d)(st|nd|rd|th)\b', '\1'), '[-./, 年月]+', '-', 'g').rtrim('日')],
    lambda day: coalesce(
        if(day_first, try_strptime(day, ['%d-%m-%y', '%d-%m-%Y']), try_strptime(day, ['%m-%d-%y', '%m-%d-%Y'])),
        try_strptime(day, ['%d-%b-%y', '%d-%b-%Y', '%d-%B-%Y', '%b-%d-%Y', '%B-%d-%Y', '%a-%d-%b-%Y', '%a-%b-%d-%Y',
            '%A-%d-%B-%Y', '%A-%B-%d-%Y']),
        if(regexp_matches(day, '^\d{4}-'), try_strptime(day, ['%Y-%m-%d', '%Y-%b-%d']), NULL)))[1];

-- Any other spelling is taken apart and put together again as ISO. Unknown zone letters give NULL.
CREATE MACRO as_iso(text, day_first) AS list_transform(
    [regexp_extract(text, '(?i)^(.*?)(?:[T ,:]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?\pZ?(?:([ap])\.?m\b\.?)? ?'
        || '(?:(?:UTC|GMT)?([+-]\d\d(?::?\d\d)?)(?: [a-z]{3,5}| \(.*\))?|(\w+/[\w/+-]+)|([a-z]{1,5}))?)?$',
        ['day', 'h', 'm', 's', 'fraction', 'half', 'offset', 'region', 'letters'])],
    lambda p: strftime(calendar_day(p.day, day_first), '%Y-%m-%d ')
        || if(p.half = '', ('0' || p.h)::INT, p.h::INT % 12 + if(lower(p.half) = 'p', 12, 0))
        || ':' || lpad(p.m, 2, '0') || ':' || lpad(p.s, 2, '0') || '.' || p.fraction || '0'
        || CASE WHEN p.letters != '' THEN zone_offset(upper(p.letters)) WHEN p.region != '' THEN ' ' || p.region
            ELSE p.offset END)[1];

-- Milliseconds since 1970, UTC. Ten digits are a date and an hour only if, as seconds, they would lie in the future.
-- A small number is no time, unless `counter` says that its whole column counts seconds.
CREATE MACRO parse_time(text, day_first, counter := false) AS
    CASE WHEN regexp_full_match(text, '\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d+)?(Z| UTC|[+-]\d\d(:?\d\d)?)?)?')
    THEN milliseconds(try_cast(text AS TIMESTAMPTZ))
    WHEN regexp_full_match(text, '(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?')
        OR (regexp_full_match(text, '20\d\d[01]\d[0-3]\d[0-2]\d') AND try_cast(text AS BIGINT) > epoch(now()) + 86400)
    THEN milliseconds(try_strptime(rpad(text, 14, '0'), '%Y%m%d%H%M%S')::TIMESTAMPTZ)
    WHEN NOT counter AND regexp_full_match(text, '\d{1,8}([.,]\d+)?') THEN NULL
    WHEN regexp_full_match(text, '\d+([.,]\d+)?|\d\.\d{9,}[eE]\+?\d\d?')
    THEN since_1970(replace(text, ',', '.')::DOUBLE)
    WHEN strlen(text) <= 90 THEN milliseconds(try_cast(as_iso(text, day_first) AS TIMESTAMPTZ)) END;

CREATE MACRO parse_any_time(text, day_first) AS coalesce(parse_time(text, day_first), parse_time(text, NOT day_first));

-- Whether now lies between two dates, either of which may be open. A day with no hour runs to its end.
CREATE MACRO in_force(start, stop, day_first) AS
    coalesce(parse_any_time(start, day_first) <= milliseconds(now()), true)
    AND coalesce(milliseconds(now()) <= parse_any_time(stop, day_first) + if(contains(stop, ':'), 0, 86400000), true);

-- A name that becomes a node. Accents and spaces that only look alike would make two nodes of one.
CREATE MACRO label(text) AS replace(nfc_normalize(text), chr(160), ' ');

-- The distinct items of a cell: a JSON list of texts or of objects with names, or text with separators.
CREATE MACRO items(text, separators) AS list_sort(list_distinct(list_transform(
    CASE WHEN text ^@ '[' AND json_valid(text) THEN
        list_transform(json_extract(text, '$[*]'), lambda item: coalesce(item ->> '$.name', item ->> '$'))
    ELSE regexp_split_to_array(text, separators) END,
    lambda item: nullif(trim(label(item)), ''))));

-- A JSON list of the items that commas separate, where a comma within an item is escaped with a backslash.
CREATE MACRO comma_list(text) AS
    to_json(list_transform(regexp_extract_all(text, '(\\,|[^,])+'), lambda item: replace(item, '\,', ',')));

-- The value for a key in text such as name:Mug|sku:M1.
CREATE MACRO pair_value(text, key) AS nullif(trim(regexp_extract(text, '(?:^|\|)' || key || ':([^|]*)', 1)), '');

-- A cell as a JSON list, also if it is written as Python prints one. NULL if it is no list.
CREATE MACRO json_list(text) AS
    CASE WHEN text ^@ '[' THEN coalesce(try_cast(text AS JSON), try_cast(replace(text, '''', '"') AS JSON)) END;

CREATE MACRO unescape_html(text) AS CASE WHEN contains(text, '&') THEN decode_entities(text) ELSE text END;

-- A link that is http, https or relative, and holds nothing that could end an HTML attribute.
CREATE MACRO safe_link(text) AS
    CASE WHEN strlen(text) <= 2000 AND regexp_matches(text, '(?i)^(https?://|[^:/?#]*([/?#]|$))')
        AND NOT regexp_matches(text, '["<>\\\x00-\x1f]') THEN text END;

CREATE MACRO category_path(text) AS nullif(trim(regexp_replace(text, '(\s*>)+\s*', ' > ', 'g'), ' >'), '');
CREATE MACRO categories(text) AS
    list_sort(list_distinct(list_transform(items(text, '\|'), lambda path: category_path(path))));

-- A spreadsheet counts days from the end of 1899.
CREATE MACRO from_serial(days) AS
    milliseconds((TIMESTAMP '1899-12-30' + to_seconds(round(replace(days, ',', '.')::DOUBLE * 86400)))::TIMESTAMPTZ);

CREATE MACRO in_range(value, low, high) AS
    list_transform([value], lambda v: CASE WHEN v BETWEEN low AND high THEN v END)[1];

-- Takes off the apostrophe with which our own CSV output keeps a spreadsheet from running an id (core/spreadsheet.py).
CREATE MACRO unescape_formula(text) AS
    CASE WHEN text ^@ '''' AND regexp_matches(text, '^''+([\t\r]|\s*[=+\-@])') THEN text[2:] ELSE text END;

CREATE MACRO longest(texts) AS list_reduce(texts, lambda a, b: if(strlen(a) > strlen(b), a, b));

-- The first of a cell's links, which are a JSON list, or follow one another with a separator.
CREATE MACRO first_link(text) AS
    coalesce(json_list(text) ->> '$[0].src', json_list(text) ->> '$[0].url', json_list(text) ->> '$[0]',
        regexp_replace(text, '\s*[,;|\s]\s*https?://.*', '', 's'));
