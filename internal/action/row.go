package action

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
