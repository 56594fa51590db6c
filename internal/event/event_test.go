package event

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/testkit"
)

func TestPayloadIsShortValidText(t *testing.T) {
	testkit.Equal(t, Payload("a\xffb\x00"), "a\ufffdb\ufffd")
	testkit.Equal(t, len(Payload(strings.Repeat("x", MaxPayload))), MaxPayload)
	for _, start := range []string{"", "x", "xx"} {
		cut := Payload(start + strings.Repeat("€", MaxPayload))
		testkit.Contains(t, cut, "€\n[cut: the payload had 1966")
		if len(cut) > MaxPayload || !utf8.ValidString(cut) || Payload(cut) != cut {
			t.Errorf("after %q: %d bytes, ending in %q", start, len(cut), cut[len(cut)-50:])
		}
	}
}

func TestParseSettings(t *testing.T) {
	for _, raw := range []string{"", "null", `{"file": {}, "mqtt": null, "carrier-pigeon": 1}`} {
		testkit.Equal(t, testkit.Must(ParseSettings(json.RawMessage(raw))), Settings{})
	}
	testkit.Equal(t,
		testkit.Must(ParseSettings(json.RawMessage(`{"file": {"debounce_seconds": 0.5}, "mqtt": {"broker": "::1", "port": 1884, "ca_file": "~/ca.pem"}, "dbus": {"bus": "System"}}`))),
		Settings{FileSettings{0.5}, MQTTSettings{Broker: "::1", Port: 1884, CAFile: "~/ca.pem"}, DBusSettings{"system"}})

	for raw, want := range map[string]string{
		`[]`:                                 "event_sources must be a JSON object",
		`{"file": true}`:                     "event_sources.file must be an object",
		`{"mqtt": {"port": "1883"}}`:         "event_sources.mqtt.port must be a whole number",
		`{"mqtt": {"port": 70000}}`:          "use 1 to 65535",
		`{"mqtt": {"broker": "mqtt://hub"}}`: "host name or address alone",
		`{"mqtt": {"broker": "hub:1883"}}`:   "host name or address alone",
		`{"mqtt": {"cert_file": "/a"}}`:      "both or neither",
		`{"mqtt": {"ca_file": "ca.pem"}}`:    "start it with / or ~/",
		`{"dbus": {"bus": "user"}}`:          "use system or session",
		`{"file": {"debounce_seconds": -1}}`: "debounce_seconds is -1",
	} {
		_, err := ParseSettings(json.RawMessage(raw))
		testkit.Fails(t, err, want)
	}
}

func TestBrokersAddress(t *testing.T) {
	testkit.Equal(t, mqttSource{}.address(), "localhost:1883")
	testkit.Equal(t, mqttSource{Broker: "::1", CAFile: "/ca.pem"}.address(), "[::1]:8883")
}

func TestTopicFilters(t *testing.T) {
	for _, c := range []struct {
		filter, topic string
		want          bool
	}{
		{"a/b", "a/b", true}, {"a/b", "a/B", false}, {"a", "a/b", false}, {"a/b", "a", false},
		{"a/+", "a/", true}, {"a/+", "a", false}, {"a/+", "a/b/c", false}, {"+/+", "/a", true},
		{"a/#", "a", true}, {"+/+/#", "a/b", true}, {"a/+/c/#", "a/b/c/d/e", true}, {"#", "a/b", true},
		{"#", "$SYS/load", false}, {"+/load", "$SYS/load", false}, {"$SYS/#", "$SYS/load", true},
	} {
		if got := topicMatches(c.filter, c.topic); got != c.want {
			t.Errorf("%q matches %q: %v", c.filter, c.topic, got)
		}
		if got, ok := filterOf(filterID(c.filter), c.topic); ok != c.want || ok && got != c.filter {
			t.Errorf("for %q and the identifier of %q, found %q", c.topic, c.filter, got)
		}
	}
	testkit.Equal(t, topicMatches("$share/bots/a/+", "a/b"), true)
}

func TestSignalArgumentsAreSpeltAsInPython(t *testing.T) {
	for want, arguments := range map[string][]any{
		`[]`:                            nil,
		`[True, False]`:                 {true, false},
		`[7, -1, [1, 2]]`:               {uint32(7), int16(-1), []byte{1, 2}},
		`[2.0, 0.5, 1e+20, nan, inf]`:   {2.0, 0.5, 1e20, math.NaN(), math.Inf(1)},
		`['é\n', "it's", '"\'', '\\"']`: {"é\n", "it's", `"'`, `\"`},
		`['/a', {'A': 70, 'B': ['x']}]`: {dbus.ObjectPath("/a"), map[string]dbus.Variant{"B": dbus.MakeVariant([]string{"x"}), "A": dbus.MakeVariant(70)}},
	} {
		testkit.Equal(t, python(arguments), want)
	}
}
