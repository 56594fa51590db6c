package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/trigger"
)

const (
	actionHistory = 30
	firingsAhead  = 5
)

func (s *Server) actionRoutes(mux *http.ServeMux) {
	s.page(mux, "GET /actions", s.actionsPage)
	s.page(mux, "GET /actions/{key}", s.actionPage)
	s.page(mux, "GET /new-action", s.actionFormPage) // any name under /actions could be an action's
	s.page(mux, "GET /actions/{key}/edit", s.actionFormPage)
	s.form(mux, "POST /new-action", s.saveAction)
	s.form(mux, "POST /actions/{key}/edit", s.saveAction)
	mux.HandleFunc("POST /new-action/preview", s.previewAction)
	mux.HandleFunc("POST /actions/{key}/edit/preview", s.previewAction)
	s.form(mux, "POST /actions/{key}/run", s.runAction)
	s.form(mux, "POST /actions/{key}/enable", s.enableAction)
	s.form(mux, "POST /actions/{key}/approve", s.approveAction)
	s.form(mux, "POST /actions/{key}/delete", func(r *http.Request) (result, error) {
		return result{Notice: "Deleted " + r.PathValue("key") + ".", Next: "/actions"}, s.assistant.Actions.Delete(r.Context(), r.PathValue("key"))
	})
}

func actionPath(act action.Action) string { return "/actions/" + segment(act.Key()) }

// An actionRow is an action, without its secret, and where it stands.
type actionRow struct {
	action.Action
	State action.Status
	Path  string
}

func newActionRow(act action.Action, status action.Status) actionRow {
	return actionRow{act.Redacted(), status, actionPath(act)}
}

type actionsView struct {
	Rows     []actionRow
	Problems []string
}

func (s *Server) actionsPage(r *http.Request) (page, error) {
	var view actionsView
	file, err := s.assistant.Actions.Load()
	if err != nil {
		view.Problems = append(view.Problems, err.Error())
	}
	for _, problem := range file.Problems {
		view.Problems = append(view.Problems, problem.String())
	}
	statuses, err := s.assistant.ActionStatuses(r.Context(), file.Actions)
	for i, status := range statuses {
		view.Rows = append(view.Rows, newActionRow(file.Actions[i], status))
	}
	return page{Title: "Actions", View: "actions", Data: view}, err
}

func (s *Server) namedAction(r *http.Request) (action.Action, error) {
	act, err := s.assistant.Actions.Get(r.PathValue("key"))
	if errors.Is(err, action.ErrNotFound) {
		err = missing("There is no action called %q. It may have been deleted or archived.", r.PathValue("key"))
	} else if err != nil {
		err = invalid("%v", err)
	}
	return act, err
}

// An actionSheet is what an action would do, and when.
type actionSheet struct {
	Facts   []sheetLine
	Times   []time.Time
	Vetting action.Vetting
	Problem string // why it cannot run
}

type sheetLine struct{ Label, Value string }

// sheetOf lays out [action.Action.Describe], so that the console leaves out nothing that a terminal shows.
func (s *Server) sheetOf(ctx context.Context, act action.Action) (sheet actionSheet) {
	description := act.Outline()
	if vetting, err := s.assistant.VetAction(ctx, act); err != nil {
		sheet.Problem = err.Error()
	} else {
		sheet.Vetting, description = vetting, act.Describe(vetting)
	}
	const valueColumn = 13
	for line := range strings.Lines(description) {
		label, value := strings.TrimSpace(line[:valueColumn]), strings.TrimSuffix(line[valueColumn:], "\n")
		if label == "" {
			sheet.Facts[len(sheet.Facts)-1].Value += "\n" + value
		} else {
			sheet.Facts = append(sheet.Facts, sheetLine{label, value})
		}
	}
	return sheet
}

// timesFrom lists an action's due times, starting with the first.
func timesFrom(first time.Time, t trigger.Trigger) []time.Time {
	return append([]time.Time{first}, t.Upcoming(first, firingsAhead-1)...)
}

type actionView struct {
	actionRow
	Sheet      actionSheet
	Hook       string // its address, if it has one
	Unapproved bool   // its workflow has commands, and is not the version that was approved
}

func (s *Server) actionPage(r *http.Request) (page, error) {
	act, err := s.namedAction(r)
	if err != nil {
		return page{}, err
	}
	status, err := s.assistant.ActionStatus(r.Context(), act, actionHistory)
	if err != nil {
		return page{}, err
	}
	approved, err := s.assistant.Schedule.Approved(r.Context(), act)
	view := actionView{actionRow: newActionRow(act, status), Sheet: s.sheetOf(r.Context(), act)}
	view.Unapproved = len(view.Sheet.Vetting.Commands) > 0 && view.Sheet.Vetting.ScriptHash != approved
	if status.Next != nil {
		view.Sheet.Times = timesFrom(*status.Next, act.Trigger)
	}
	if act.Trigger.Type == trigger.Webhook {
		view.Hook = cmp.Or(s.PublicURL(), s.URL) + "/hooks/" + segment(act.Name)
	}
	return page{Title: act.Name, View: "action", Section: "actions", Data: view}, err
}

func (s *Server) runAction(r *http.Request) (result, error) {
	act, err := s.namedAction(r)
	if err != nil {
		return result{}, err
	}
	firing, err := s.assistant.Schedule.FireLater(r.Context(), act)
	if !firing.HasRun {
		return result{Notice: act.Name + ": " + firing.Result}, err
	}
	return result{Next: "/runs/" + firing.ID}, err
}

func (s *Server) enableAction(r *http.Request) (result, error) {
	enabled := r.FormValue("enabled") == "true"
	act, err := s.assistant.Actions.SetEnabled(r.Context(), r.PathValue("key"), enabled)
	if s.assistant.Schedule.Nudge(); enabled {
		return result{Notice: "Enabled " + act.Name + "."}, err
	}
	return result{Notice: "Disabled " + act.Name + "."}, err
}

// approveAction approves the version that the page showed, which grants nothing if the script has changed since.
func (s *Server) approveAction(r *http.Request) (result, error) {
	if r.FormValue("script") == "" {
		return result{}, invalid("The form does not say which version of the workflow to approve.")
	}
	_, err := s.assistant.Actions.SetScriptHash(r.Context(), r.PathValue("key"), r.FormValue("script"))
	return result{Notice: "Approved. Its commands are granted until the script changes."}, err
}
