package web

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/trigger"
)

// An actionForm is the text of the form's fields, by name. It never holds a secret that is saved.
type actionForm map[string]string

// triggerFields returns the fields of a trigger's type, and where each goes.
func triggerFields(t *trigger.Trigger) map[string]*string {
	return map[trigger.Type]map[string]*string{
		trigger.Schedule:      {"at": &t.At, "days": &t.Days, "timezone": &t.Timezone},
		trigger.Interval:      {"every": &t.Every},
		trigger.IntervalRange: {"every": &t.Every, "between": &t.Between, "and": &t.And, "days": &t.Days, "timezone": &t.Timezone},
		trigger.Cron:          {"expr": &t.Expr, "timezone": &t.Timezone},
		trigger.Once:          {"once": &t.At, "timezone": &t.Timezone},
		trigger.File:          {"path": &t.Path},
		trigger.MQTT:          {"topic": &t.Topic},
		trigger.DBus:          {"interface": &t.Interface, "signal": &t.Signal},
	}[t.Type]
}

func formOf(act action.Action) actionForm {
	checked := map[bool]string{true: "on"}
	form := actionForm{
		"name": act.Name, "description": act.Description, "prompt": act.Prompt, "type": string(act.Trigger.Type),
		"notify": checked[act.Notify], "reminder": checked[act.Reminder], "channels": strings.Join(act.Channels, ", "),
		"model": act.Model, "workspace": act.Workspace, "allow": strings.Join(act.Allow, "\n"),
	}
	if act.BudgetUSD != nil {
		form["budget"] = strconv.FormatFloat(*act.BudgetUSD, 'f', -1, 64)
	}
	for name, value := range triggerFields(&act.Trigger) {
		form[name] = *value
	}
	return form
}

// readForm takes a field that comes back as it was shown for its saved value, which masking may have hidden.
func (s *Server) readForm(r *http.Request, saved actionForm) (actionForm, error) {
	form := actionForm{}
	for name := range r.PostForm {
		switch form[name] = formText(r, name); {
		case form[name] == strings.TrimSpace(s.clean(saved[name])):
			form[name] = saved[name]
		case strings.Contains(form[name], home.Masked):
			return nil, invalid("The %s holds a secret, which is shown as %s and would be saved so. Change it in %s instead.", name, home.Masked, s.assistant.Actions.Path())
		}
	}
	return form, nil
}

// applyTo returns an action with the form's fields, and with whatever the form has no field for as it was.
func (f actionForm) applyTo(act action.Action, now time.Time) (_ action.Action, err error) {
	if act.RawTrigger, err = f.trigger(act, now); err != nil {
		return act, err
	}
	act.Name, act.Description, act.Prompt = cmp.Or(act.Name, f["name"]), f["description"], f["prompt"]
	act.Notify, act.Reminder, act.Model, act.Workspace = f["notify"] != "", f["reminder"] != "", f["model"], f["workspace"]
	act.Channels = strings.Fields(strings.ReplaceAll(f["channels"], ",", " "))
	act.Allow, act.BudgetUSD = nil, nil
	for line := range strings.Lines(f["allow"]) {
		if line = strings.TrimSpace(line); line != "" {
			act.Allow = append(act.Allow, line)
		}
	}
	if f["budget"] != "" {
		usd, err := strconv.ParseFloat(strings.TrimPrefix(f["budget"], "$"), 64)
		if act.BudgetUSD = &usd; err != nil || !(usd >= 0 && usd < 1e9) {
			return act, invalid("The budget must be a number of dollars, such as 0.50.")
		}
	}
	written, err := json.Marshal(act)
	if err != nil {
		return act, err
	}
	return action.Parse(written)
}

func (f actionForm) trigger(old action.Action, now time.Time) (json.RawMessage, error) {
	t := trigger.Trigger{Type: trigger.Type(f["type"])}
	changed := t.Type != old.Trigger.Type
	if !changed {
		t = old.Trigger
	}
	for name, value := range triggerFields(&t) {
		changed, *value = changed || *value != f[name], f[name]
	}
	if t.Type == trigger.Webhook && f["secret"] != "" {
		changed, t.Secret = true, f["secret"]
	}
	switch {
	case !changed:
		return old.RawTrigger, nil
	case t.Type == trigger.File && !filepath.IsAbs(t.Path) && !strings.HasPrefix(t.Path, "~"):
		return nil, invalid("Give the whole path to watch, starting with / or ~.")
	case t.Type == trigger.Schedule:
		t.Days = cmp.Or(t.Days, "daily")
	case t.Type == trigger.Once:
		zone, err := time.LoadLocation(cmp.Or(t.Timezone, "Local"))
		if err != nil {
			return nil, invalid("%q is not a time zone such as Europe/Berlin.", t.Timezone)
		}
		due, err := trigger.ParseWhen(t.At, now.In(zone))
		if err != nil {
			return nil, err
		}
		t.At = due.Format(time.RFC3339)
	}
	return json.Marshal(t)
}

// editedAction returns the action that a request is about, or a blank one if it is for a new action.
func (s *Server) editedAction(r *http.Request) (action.Action, error) {
	if r.PathValue("key") != "" {
		return s.namedAction(r)
	}
	return action.Action{Enabled: true, CreatedBy: "user", CreatedAt: time.Now().Format(time.RFC3339)}, nil
}

type actionFormView struct {
	Form      actionForm
	Back      string
	New       bool
	HasSecret bool
	Preview   actionSheet
}

func (s *Server) actionFormPage(r *http.Request) (page, error) {
	act, err := s.editedAction(r)
	if err != nil {
		return page{}, err
	}
	p := page{Title: "New action", View: "action_form", Section: "actions"}
	view := actionFormView{Form: actionForm{"type": string(trigger.Schedule), "at": "9:00", "notify": "on"}, Back: "/actions", New: true}
	if act.Name != "" {
		p.Title, view = "Edit "+act.Name, actionFormView{Form: formOf(act), Back: actionPath(act), HasSecret: act.Trigger.Secret != ""}
	}
	view.Preview = s.preview(r.Context(), view.Form, act)
	p.Data = view
	return p, nil
}

// preview shows the times even before there is a name and a prompt.
func (s *Server) preview(ctx context.Context, form actionForm, old action.Action) actionSheet {
	now, filled := time.Now(), maps.Clone(form)
	filled["name"], filled["prompt"] = cmp.Or(form["name"], "…"), cmp.Or(form["prompt"], "…")
	act, err := filled.applyTo(old, now)
	if err != nil {
		return actionSheet{Problem: err.Error()}
	}
	sheet := s.sheetOf(ctx, act)
	if first, due := act.Trigger.First(now); due {
		sheet.Times = timesFrom(first, act.Trigger)
	}
	return sheet
}

func (s *Server) previewAction(w http.ResponseWriter, r *http.Request) {
	var form actionForm
	old, err := s.editedAction(r)
	if err = cmp.Or(err, parseForm(w, r)); err == nil {
		form, err = s.readForm(r, formOf(old))
	}
	var sheet actionSheet
	if err != nil {
		sheet.Problem = err.Error()
	} else {
		sheet = s.preview(r.Context(), form, old)
	}
	html, err := s.renderPart("action_form", "preview", sheet)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(html) // only a client that has gone makes this fail
}

func (s *Server) saveAction(r *http.Request) (result, error) {
	ctx, now := r.Context(), time.Now()
	old, err := s.editedAction(r)
	if err != nil {
		return result{}, err
	}
	form, err := s.readForm(r, formOf(old))
	if err != nil {
		return result{}, err
	}
	act, err := form.applyTo(old, now)
	if err != nil {
		return result{}, err
	}
	vetting, err := s.assistant.VetAction(ctx, act)
	if err != nil {
		return result{}, err
	}
	if act.Prompt != old.Prompt { // choosing a workflow approves it, as on the command line
		if act.ScriptHash = vetting.ScriptHash; form["script"] != "" && form["script"] != vetting.ScriptHash {
			return result{}, invalid("The workflow is not the one in the preview. Look at that again, and then save.")
		}
	}
	defer s.assistant.Schedule.Nudge()
	if old.Name != "" {
		return s.updateAction(ctx, old, act)
	}
	saved, added, err := s.assistant.Actions.Add(ctx, act)
	if err == nil && !added {
		return result{Notice: "Nothing was added, since " + saved.Name + " already does that job.", Next: actionPath(saved)}, nil
	}
	return result{Notice: "Added " + saved.Name + ".", Next: actionPath(saved)}, err
}

// updateAction writes only the members that differ, so that the rest stay as their owner wrote them.
func (s *Server) updateAction(ctx context.Context, old, act action.Action) (result, error) {
	before, beforeErr := membersOf(old)
	changes, err := membersOf(act)
	if err := cmp.Or(beforeErr, err); err != nil {
		return result{}, err
	}
	for name, was := range before {
		if now, kept := changes[name]; !kept {
			changes[name] = json.RawMessage("null")
		} else if slices.Equal(now, was) {
			delete(changes, name)
		}
	}
	patch, err := json.Marshal(changes)
	if err != nil {
		return result{}, err
	}
	saved, err := s.assistant.Actions.Update(ctx, old.Key(), patch)
	return result{Notice: "Saved " + saved.Name + ".", Next: actionPath(saved)}, err
}

func membersOf(act action.Action) (members map[string]json.RawMessage, _ error) {
	written, err := json.Marshal(act)
	if err == nil {
		err = json.Unmarshal(written, &members)
	}
	return members, err
}
