// Package event listens for what starts an action: files that change, MQTT
// messages and D-Bus signals.
//
// Make a [Hub] and tell it what is wanted with [Hub.Set]. It runs each source
// that is needed, and hands every event to [Config.Store] with the names of the
// subscriptions that the event concerns.
//
// The package stores nothing itself, and does not merge bursts into runs.
package event

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/steward/steward/internal/trigger"
)

// MaxPayload is the size in bytes of the longest payload.
const MaxPayload = 64 << 10

// An Event is something that happened outside.
type Event struct {
	ID       string            `json:"id,omitempty"` // if set, a second event with this ID is a repeat
	Source   trigger.Type      `json:"source"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
	Payload  string            `json:"payload"`
	Time     time.Time         `json:"time"`
}

// A Subscription asks for the events of one trigger.
type Subscription struct {
	Name    string
	Trigger trigger.Trigger
	Dir     string // where a relative path starts
}

// Payload makes a body fit to be an event's payload: valid UTF-8, without the
// NUL that PostgreSQL refuses, and at most [MaxPayload] bytes long. One that
// had to be cut ends by saying so.
func Payload(body string) string {
	const unknown = string(utf8.RuneError)
	text := strings.ReplaceAll(strings.ToValidUTF8(body, unknown), "\x00", unknown)
	if len(text) <= MaxPayload {
		return text
	}
	notice := fmt.Sprintf("\n[cut: the payload had %d bytes]", len(body))
	end := MaxPayload - len(notice)
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + notice
}
