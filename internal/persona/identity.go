// Package persona holds who the user is and how the assistant speaks.
//
// The user writes an [Identity]. A [Voice] has a model distil the rest: guidance
// on tone from SOUL.md, and a playbook from feedback. All three end as text in
// the system prompt and are read by nothing else, so none can change a permission.
package persona

import (
	"errors"
	"slices"
	"time"
	_ "time/tzdata" // containers often have no zone files

	"github.com/goccy/go-yaml/ast"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// IdentityFile is in the home.
const IdentityFile = "identity.yaml"

// unknownName is what ai-assist writes for no name, so as to say "Hello there".
const unknownName = "there"

// An Identity is the content of [IdentityFile]. The zero value stands for no file.
type Identity struct {
	Version     home.Scalar `json:"version"`
	User        User        `json:"user"`
	Assistant   Character   `json:"assistant"`
	Preferences Preferences `json:"preferences"`
}

// A User is whom the assistant works for.
type User struct {
	Name         home.Scalar `json:"name"`
	Role         home.Scalar `json:"role"`
	Organization home.Scalar `json:"organization"`
	Timezone     Zone        `json:"timezone"`
	Context      home.Scalar `json:"context"`
}

// A Character is who the assistant is.
type Character struct {
	Nickname    home.Scalar `json:"nickname"`
	Personality home.Scalar `json:"personality"` // replaces the introduction and the formality
}

// Preferences are words on style. One that is not known has no effect.
type Preferences struct {
	Formality home.Scalar `json:"formality"`
	Verbosity home.Scalar `json:"verbosity"`
	Emoji     home.Scalar `json:"emoji_usage"`
}

// defaults are for what a file leaves out.
func defaults() Identity {
	return Identity{
		Version:     "1.0",
		Assistant:   Character{Nickname: ownName},
		Preferences: Preferences{Formality: "professional", Verbosity: "concise", Emoji: "moderate"},
	}
}

// A Zone is the IANA name of a time zone, or "" for the machine's.
type Zone string

// Location returns the zone, or the machine's if there is none of that name.
func (z Zone) Location() *time.Location {
	if location, err := time.LoadLocation(string(z)); err == nil && z != "" {
		return location
	}
	return time.Local
}

// Check says what is wrong with the name.
func (z Zone) Check() error {
	if _, err := time.LoadLocation(string(z)); err != nil {
		return errors.New("use an IANA name, with its capitals, such as Europe/Berlin")
	}
	return nil
}

// LoadIdentity reads a home's identity. Warnings are about parts that were left out of it.
func LoadIdentity(h *home.Home) (_ Identity, warnings []error, _ error) {
	table, err := h.ReadTable(IdentityFile, "")
	if err != nil || len(table.Entries) == 0 {
		return Identity{}, nil, err
	}
	id := defaults()
	if slices.ContainsFunc(table.Entries, func(e home.Entry) bool { return e.Name == "version" }) {
		id.User.Role, id.Assistant.Nickname = "Manager", "Nexus" // the file is ai-assist's, and keeps its meaning
	}
	sections := map[string]any{"version": &id.Version, "user": &id.User, "assistant": &id.Assistant, "preferences": &id.Preferences}
	for _, entry := range table.Entries {
		section, known := sections[entry.Name]
		if !known {
			warnings = append(warnings, entry.Errorf("this is ignored; the sections are user, assistant and preferences"))
			continue
		}
		if text, err := entry.Text(); err == nil && text == "" {
			continue // as when all its lines are commented out
		}
		warning, err := entry.Decode(section)
		if err != nil {
			return Identity{}, nil, err
		} else if warning != nil {
			warnings = append(warnings, warning)
		}
		if err := id.User.Timezone.Check(); err != nil {
			warnings = append(warnings, userfile.Errorf(table.Path, zoneLine(entry), "the time zone %q is ignored; %w", id.User.Timezone, err))
			id.User.Timezone = ""
		}
	}
	return id, warnings, nil
}

func zoneLine(user home.Entry) int {
	var lines struct {
		Timezone ast.Node `json:"timezone"`
	}
	if _, err := user.Decode(&lines); err != nil || lines.Timezone == nil {
		return user.Line
	}
	return lines.Timezone.GetToken().Position.Line
}
