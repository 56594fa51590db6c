package schedule

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

// followUp does what an action's conditions ask for after a run. What cannot be
// part of the commit is done before it, in a way that can be repeated.
func (s *Scheduler) followUp(ctx context.Context, f *firing, run session.Run) {
	run.Answer = s.Book.Home.Secrets.Mask(run.Answer)
	var errs []error
	var errands []string
	for _, effect := range f.Action.Effects(run.Answer, run.Updated.Local()) {
		switch e := effect.(type) {
		case action.NotifyEffect:
			n := f.news(notify.Level(e.Level), f.Action.Name, e.Message)
			n.Channels = []string{notify.Console}
			f.add(s.post(f.Action, n))
		case action.LogEffect:
			errs = append(errs, appendOnce(s.Book.Home.Path(e.File), fmt.Sprintf("[%s] %s\n", run.Updated.Local().Format(time.RFC3339Nano), e.Message)))
		case action.StoreEffect:
			errs = append(errs, s.Host.Keep(ctx, run, e.EntityType, f.record.Outside))
		case action.DocEffect:
			errand := fmt.Sprintf("Create a Google document with the title %q, and put this action's last result in it.", e.Title)
			if e.Folder != "" {
				errand += fmt.Sprintf(" It belongs in the folder %q.", e.Folder)
			}
			errands = append(errands, errand)
		}
	}
	if len(errands) > 0 {
		errs = append(errs, s.startErrand(ctx, f, strings.Join(errands, "\n")))
	}
	if err := errors.Join(errs...); err != nil {
		s.Log.WarnContext(ctx, "a condition of "+f.Action.Name+" was not acted on", "error", err)
		n := f.news(notify.Warning, "A condition of "+f.Action.Name+" was not acted on", err.Error())
		n.Key = "condition:" + digest(f.state.Action, time.Now().Format(time.DateOnly))
		f.add(s.alert(f.Action, n))
	}
}

// startErrand adds a run that has the action's rights and another prompt.
func (s *Scheduler) startErrand(ctx context.Context, f *firing, prompt string) error {
	a := f.Action
	a.Prompt, a.Arguments = prompt, nil
	errand := newFiring(a, f.state, agenda.ByCondition, time.Now())
	if err := s.start(ctx, errand); err != nil {
		return err
	}
	f.state = errand.state
	f.add(errand.steps...)
	return nil
}

// appendOnce adds an entry to a log, unless its end has it from before a crash.
func appendOnce(path, entry string) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	end := make([]byte, min(info.Size(), int64(len(entry))+64<<10))
	if _, err := file.ReadAt(end, info.Size()-int64(len(end))); err != nil || strings.Contains(string(end), entry) {
		return err
	}
	_, err = file.WriteString(entry)
	return err
}
