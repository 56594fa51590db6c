package action

import "time"

// A Row is an action as it is listed: with what the scheduler knows of it, or else with why it is not valid.
type Row struct {
	Name string `json:"name"`
	Key  string `json:"key,omitempty"`
	Kind Kind   `json:"kind,omitempty"`
	When string `json:"when,omitempty"`
	*Action
	*Status
	*Problem
}

// Row describes the action without its secret. The status may be nil.
func (a Action) Row(status *Status) Row {
	return Row{Name: a.Name, Key: a.Key(), Kind: a.Kind(), When: a.Trigger.String(), Action: new(a.Redacted()), Status: status}
}

// A Status is what the scheduler knows of an action.
type Status struct {
	Next     *time.Time `json:"next"`
	Running  string     `json:"running,omitempty"` // the run in progress
	Failures int        `json:"failures"`          // in a row
	Last     *Firing    `json:"last"`
	History  []Firing   `json:"history,omitempty"` // newest first
	CostUSD  *float64   `json:"cost_usd"`          // of its runs in the last 30 days; nil if a model has no known price
	Note     string     `json:"note,omitempty"`
}

// Waits says whether the run in progress waits for the user.
func (s Status) Waits() bool { return s.Running != "" && s.Last != nil && s.Last.Status == "waiting" }

// A Firing is one time that an action was due.
type Firing struct {
	Time    time.Time `json:"time"`
	Cause   string    `json:"cause"`
	Run     string    `json:"run,omitempty"`
	Status  string    `json:"status"`
	Result  string    `json:"result,omitempty"`
	CostUSD *float64  `json:"cost_usd"`
	Outside bool      `json:"outside,omitempty"` // strangers may have written the result
}
