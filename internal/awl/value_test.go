package awl

import (
	"strings"
	"testing"
	"time"
)

func TestValuesKeepOrderAndDigits(t *testing.T) {
	v := varsOf(t, `{"v": {"z": 9007199254740993, "a": [2.50, 1e3, -1e-2, 1e999, "<\u00e9\ud83d\ude00\n"], "m": null}}`)["v"]
	equal(t, v.String(), `{"z":9007199254740993,"a":[2.5,1000,-0.01,1e999,"<é😀\n"],"m":null}`)
	if err := v.UnmarshalJSON([]byte(strings.Repeat("[", MaxValueDepth+1) + strings.Repeat("]", MaxValueDepth+1))); err == nil {
		t.Error("a value beyond the limit was accepted")
	}
}

func TestExtract(t *testing.T) {
	for reply, want := range map[string]string{
		"Not {\"a\": 1} but\n```json\n{\"a\": \"```\", \"c\": 3}\n```\n{\"b\": null} {\"b\": 2}": "{\"a\": \"```\", \"b\": null}",
		`{"x": {"a": 1, "b": 1}, "a": [2]}`:       `{"a": [2], "b": 1}`,
		`So {oops {"a": "}"} and {'b': 1}`:        `{"a": "}"}`,
		strings.Repeat("```{\"a\":[\"{", 100_000): `{}`,
	} {
		equal(t, Extract(reply, []string{"a", "b"}), varsOf(t, want))
	}
}

func TestBuiltIns(t *testing.T) {
	equal(t, BuiltIns(time.Date(2030, 1, 2, 0, 30, 5, 0, time.FixedZone("CET", 3600))), varsOf(t, `{
		"date": "2030-01-02", "time": "00:30:05", "datetime": "2030-01-02 00:30:05", "timezone": "CET",
		"utc_date": "2030-01-01", "utc_time": "23:30:05", "utc_datetime": "2030-01-01 23:30:05"}`))
}
