package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
)

// Settings are the "event_sources" of event-schedules.json. A zero value stands
// for the default.
type Settings struct {
	File FileSettings `json:"file"`
	MQTT MQTTSettings `json:"mqtt"`
	DBus DBusSettings `json:"dbus"`
}

// FileSettings say when a file has settled.
type FileSettings struct {
	DebounceSeconds float64 `json:"debounce_seconds"`
}

// MQTTSettings say how to reach the broker. The user name and the password may
// hold ${VARIABLES}.
type MQTTSettings struct {
	Broker   string `json:"broker"`
	Port     int    `json:"port"`
	ClientID string `json:"client_id"`
	Username string `json:"username"`
	Password string `json:"password"`
	TLS      bool   `json:"tls"` // implied by any of the files
	CAFile   string `json:"ca_file"`
	CertFile string `json:"cert_file"`
	KeyFile  string `json:"key_file"`
}

// DBusSettings name the bus of the triggers that name none.
type DBusSettings struct {
	Bus string `json:"bus"`
}

// ParseSettings reads and checks "event_sources", which may be absent. It
// ignores keys that it does not know.
func ParseSettings(raw json.RawMessage) (Settings, error) {
	var s Settings
	if len(raw) == 0 {
		return s, nil
	}
	err := json.Unmarshal(raw, &s)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		want := map[reflect.Kind]string{
			reflect.Struct: "an object", reflect.String: "text in quotes", reflect.Bool: "true or false",
			reflect.Int: "a whole number", reflect.Float64: "a number",
		}
		return Settings{}, fmt.Errorf("event_sources.%s must be %s, not a JSON %s", wrong.Field, want[wrong.Type.Kind()], wrong.Value)
	} else if err != nil {
		return Settings{}, errors.New(`event_sources must be a JSON object such as {"mqtt": {"broker": "localhost"}}`)
	}
	s.DBus.Bus = strings.ToLower(s.DBus.Bus)
	if err := s.check(); err != nil {
		return Settings{}, fmt.Errorf("event_sources.%w", err)
	}
	return s, nil
}

func (s Settings) check() error {
	m := s.MQTT
	switch {
	case s.File.DebounceSeconds < 0 || s.File.DebounceSeconds > 3600:
		return fmt.Errorf("file.debounce_seconds is %v: use up to 3600 seconds", s.File.DebounceSeconds)
	case s.DBus.Bus != "" && s.DBus.Bus != "system" && s.DBus.Bus != "session":
		return fmt.Errorf("dbus.bus is %q: use system or session", s.DBus.Bus)
	case strings.ContainsAny(m.Broker, "/@[ ") || strings.Count(m.Broker, ":") == 1:
		// It is not quoted, since a URL may hold a password.
		return errors.New(`mqtt.broker must be a host name or address alone: put the rest in "port", "tls", "username" and "password"`)
	case m.Port < 0 || m.Port > 65535:
		return fmt.Errorf("mqtt.port is %d: use 1 to 65535", m.Port)
	case (m.CertFile == "") != (m.KeyFile == ""):
		return errors.New("mqtt.cert_file and key_file go together: give both or neither")
	}
	for _, file := range [][2]string{{"ca_file", m.CAFile}, {"cert_file", m.CertFile}, {"key_file", m.KeyFile}} {
		if key, path := file[0], file[1]; path != "" && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
			return fmt.Errorf("mqtt.%s is %q: start it with / or ~/", key, path)
		}
	}
	return nil
}
