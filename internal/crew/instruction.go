package crew

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

const (
	// maxInstruction is in bytes. Each is paid for in every request.
	maxInstruction = 4000

	// Global is the scope of an instruction that is for every run.
	Global = "global"
)

// The statuses of an instruction.
const (
	Active     = "active"
	Deprecated = "deprecated"
)

// An Instruction is something that the user wants always followed.
type Instruction struct {
	ID         string   `json:"id"`
	Text       string   `json:"text"`
	Created    string   `json:"created"`
	CreatedBy  string   `json:"created_by,omitempty"`
	Tags       []string `json:"tags,omitempty"`
	Scope      string   `json:"scope"` // Global, or a domain
	Status     string   `json:"status"`
	Supersedes []string `json:"supersedes,omitempty"`
}

// Instructions are in the order in which they were given.
type Instructions []Instruction

var instructionsFile = list[Instructions, Instruction]{
	"state/general-instructions.json", "Standing instructions. Items are added or deprecated, and never deleted", checkInstructions,
}

// Instructions returns them all, also the deprecated ones.
func (s State) Instructions() (Instructions, error) { return instructionsFile.read(s) }

func checkInstructions(f file, all Instructions) error {
	superseded := map[string]bool{}
	for _, in := range all {
		for _, id := range in.Supersedes {
			superseded[id] = true
		}
	}
	for i := range all {
		in := &all[i]
		in.Scope, in.Status = strings.ToLower(cmp.Or(in.Scope, Global)), cmp.Or(in.Status, Active)
		switch {
		case in.ID == "" || strings.TrimSpace(in.Text) == "":
			return f.errorAt(cmp.Or(in.ID, in.Text, "items"), fmt.Errorf("item %d needs an id and a text", i+1))
		case in.Status != Active && in.Status != Deprecated:
			return f.errorAt(in.Status, fmt.Errorf("status is %q, but must be active or deprecated", in.Status))
		case superseded[in.ID]:
			in.Status = Deprecated
		}
	}
	return nil
}

// Active leaves out the deprecated ones.
func (all Instructions) Active() Instructions {
	return slices.DeleteFunc(slices.Clone(all), func(in Instruction) bool { return in.Status != Active })
}

// Prompt is what a run in a domain is told. An ordinary run has the domain "".
func (all Instructions) Prompt(domain string) string {
	var lines strings.Builder
	for _, in := range all.Active() {
		if in.Scope == Global || in.Scope == domain {
			lines.WriteString("\n- " + strings.ReplaceAll(in.Text, "\n", "\n  "))
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	return "The user's standing instructions. Follow them; of two that conflict, the later holds:" + lines.String()
}

// find takes an id, or enough of its start to tell it from the others.
func (all Instructions) find(id string) (int, error) {
	if i := slices.IndexFunc(all, func(in Instruction) bool { return strings.EqualFold(in.ID, id) }); i >= 0 {
		return i, nil
	}
	begins := func(in Instruction) bool {
		return id != "" && strings.HasPrefix(strings.ToLower(in.ID), strings.ToLower(id))
	}
	i := slices.IndexFunc(all, begins)
	switch {
	case i < 0:
		return i, fmt.Errorf("no instruction has the id %q; see steward pa --list-mem --all", id)
	case slices.ContainsFunc(all[i+1:], begins):
		return i, fmt.Errorf("the ids of several instructions start with %q; give more of it", id)
	}
	return i, nil
}

// Remember adds an instruction, and deprecates those that it supersedes. It
// fills in the id, the time and the status.
func (s State) Remember(ctx context.Context, in Instruction) (Instruction, error) {
	switch in.Text = strings.TrimSpace(in.Text); {
	case in.Text == "":
		return in, errors.New("the instruction is empty")
	case len(in.Text) > maxInstruction:
		return in, fmt.Errorf("the instruction has %d bytes, and the most is %d; make a skill of a text that long", len(in.Text), maxInstruction)
	}
	in.ID, in.Created, in.Status = uuid.NewString(), time.Now().UTC().Format(time.RFC3339), Active
	in.Scope, in.Supersedes = cmp.Or(in.Scope, Global), slices.Clone(in.Supersedes)
	err := instructionsFile.edit(ctx, s, func(all Instructions, items []object) ([]object, error) {
		for n, id := range in.Supersedes {
			i, err := all.find(id)
			if err != nil {
				return nil, err
			}
			in.Supersedes[n], items[i]["status"] = all[i].ID, encode(Deprecated)
		}
		return append(items, object{}.merge(in)), nil
	})
	return in, err
}

// Forget deprecates an instruction.
func (s State) Forget(ctx context.Context, id string) (in Instruction, _ error) {
	err := instructionsFile.edit(ctx, s, func(all Instructions, items []object) ([]object, error) {
		i, err := all.find(id)
		if err != nil {
			return nil, err
		}
		in = all[i]
		in.Status, items[i]["status"] = Deprecated, encode(Deprecated)
		return items, nil
	})
	return in, err
}
