package report

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// scalarColumn holds the records that are not objects.
const scalarColumn = "value"

// looksLikeJSON tells JSON, even if it is cut short, from a header such as "[id],name".
func looksLikeJSON(content string) bool {
	content = strings.TrimSpace(content)
	if strings.IndexAny(content, "[{") != 0 {
		return false
	}
	_, err := records(content)
	return err == nil || strings.IndexAny(strings.TrimSpace(content[1:]), `[{"`) == 0
}

// tableOfJSON makes a row of each record. Arrays are rows already; objects get
// a header, with their keys in the order in which they first occur.
func tableOfJSON(content string) (table, error) {
	values, err := records(content)
	if err != nil {
		return table{}, err
	}
	if !slices.ContainsFunc(values, func(value json.RawMessage) bool { return value[0] != '[' }) {
		return tableOfArrays(values)
	}
	return tableOfRecords(values)
}

func tableOfRecords(values []json.RawMessage) (table, error) {
	var header []string
	var rows [][]string
	places := map[string]int{}
	for _, value := range values {
		fields, err := fieldsOf(value)
		if err != nil {
			return table{}, err
		}
		for _, f := range fields {
			if _, seen := places[f.name]; !seen {
				places[f.name], header = len(header), append(header, f.name)
			}
		}
		if err := checkSize(len(header), len(values)); err != nil {
			return table{}, err
		}
		row := make([]string, len(header))
		for _, f := range fields {
			row[places[f.name]] = cellOf(f.value)
		}
		rows = append(rows, row)
	}
	if len(header) == 0 {
		return table{}, nil
	}
	return table{rows: slices.Insert(rows, 0, header), headed: true}, nil
}

func tableOfArrays(arrays []json.RawMessage) (t table, err error) {
	for _, array := range arrays {
		var items []json.RawMessage
		if err := json.Unmarshal(array, &items); err != nil {
			return table{}, err
		}
		var row []string
		for _, item := range items {
			row = append(row, cellOf(item))
		}
		if len(row) > 0 {
			t.rows = append(t.rows, row)
		}
	}
	return t, nil
}

type field struct {
	name  string
	value json.RawMessage
}

// fieldsOf keeps the order of an object's keys, which a map would lose.
func fieldsOf(record json.RawMessage) (fields []field, err error) {
	if record[0] != '{' {
		return []field{{scalarColumn, record}}, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(record))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		f := field{name: key.(string)}
		if err := decoder.Decode(&f.value); err != nil {
			return nil, err
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// cellOf gives a string's text, nothing for null, and other values as JSON.
func cellOf(value json.RawMessage) (cell string) {
	if json.Unmarshal(value, &cell) != nil {
		return string(value)
	}
	return cell
}
