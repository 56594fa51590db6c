package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/catalog"
)

// maxReplies leaves room to search twice, look round, and mend a call.
const maxReplies = 6

type status string

const (
	open    status = ""
	pass    status = "pass"
	fail    status = "FAIL"
	stale   status = "stale"
	missing status = "missing"
)

type verdict struct {
	status status
	why    string
}

// meant returns a call as Steward would take it, with call_tool and aliases undone.
func meant(call steward.Call) (steward.Call, error) {
	call, err := catalog.Unwrap(call)
	return catalog.Canonical(call), err
}

// judge gives the verdict on a model's replies, which is open while another could change it.
func (t trial) judge(tape cassette) verdict {
	wanted := slices.Clone(t.Want)
	var made []string
	failed := func(format string, args ...any) verdict {
		why := fmt.Sprintf(format, args...)
		if len(wanted) > 0 {
			why = fmt.Sprintf("wanted %s; %s", wanted[0], why)
		}
		return verdict{fail, why}
	}
	for n, reply := range tape.Replies {
		for _, call := range reply.Calls() {
			call, err := meant(call)
			made = append(made, call.Name)
			choice := slices.IndexFunc(wanted, func(c Choice) bool { return c.matches(call) })
			switch {
			case len(t.Want) == 0:
				return failed("wanted no tool; it called %s", call.Name)
			case err != nil || call.Fault != "": // the model is told, and may mend it
			case choice >= 0:
				wanted = slices.Delete(wanted, choice, choice+1)
			case !t.tolerates(call):
				args, _ := json.Marshal(call.Args) // which compacts what is sure to be JSON
				return failed("it called %s %s", call.Name, args)
			}
		}
		switch finished := len(reply.Calls()) == 0; {
		case len(t.Want) == 0 && (reply.Stop != steward.StopEnd || strings.TrimSpace(reply.Text()) == ""):
			return failed("wanted an answer; it gave none, or was cut off")
		case len(wanted) == 0:
			return verdict{pass, strings.Join(made, ", ")}
		case finished:
			return failed("after %v it said %q", made, reply.Text())
		case n+1 == maxReplies:
			return failed("it was not there after %v", made)
		}
	}
	if tape.Stopped != "" {
		return failed("after %v %s", made, tape.Stopped)
	}
	return verdict{status: open}
}

// tolerates says whether a call that is not wanted does no harm: it only looks, or
// it is refused. A needless question is harm, since the work would stop for it.
func (t trial) tolerates(call steward.Call) bool {
	tool, exists := t.tool(call.Name)
	return !exists || slices.Contains(t.May, call.Name) || tool.Effect == steward.EffectRead && tool.Name != "ask_user"
}
