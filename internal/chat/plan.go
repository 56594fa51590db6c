package chat

import (
	"context"
	"errors"
	"strings"

	"github.com/steward/steward/internal/session"
)

// While a session is planning, each of its turns may only read. That is a
// setting of the session, so a plan outlasts the chat, and is never carried out by accident.

const (
	approve = "Approve"
	revise  = "Revise"
	reject  = "Reject"

	verdicts = "Nothing is changed until /plan approve. Any other message revises the plan, and /plan reject drops it."
)

func (c *Chat) plan(ctx context.Context, in Input, face Face) error {
	settings, err := c.assistant.Sessions.Settings(ctx, c.Session())
	verdict := strings.EqualFold(in.Text, approve) || strings.EqualFold(in.Text, reject)
	switch {
	case err != nil:
		return err
	case verdict && settings.Planning:
		return c.settlePlan(ctx, strings.EqualFold(in.Text, approve), face)
	case in.Text == "" && settings.Planning:
		return c.seekVerdict(ctx, face)
	case in.Text == "" || verdict:
		return errors.New("there is no plan yet; say what to make one for: /plan TASK")
	}
	if err := c.configure(ctx, func(s *session.Settings) { s.Planning = true }); err != nil {
		return err
	}
	return c.converse(ctx, in, false, face)
}

func (c *Chat) seekVerdict(ctx context.Context, face Face) error {
	answer, err := ask(ctx, face, "Carry out this plan?", approve, revise, reject)
	switch strings.ToLower(answer) {
	case "approve", "yes", "y":
		return c.settlePlan(ctx, true, face)
	case "reject", "no", "n":
		return c.settlePlan(ctx, false, face)
	case "revise":
		answer, err = ask(ctx, face, "What should change?")
	}
	if answer == "" {
		face.Note(verdicts)
		return err
	}
	return c.converse(ctx, Input{Text: answer}, false, face)
}

func (c *Chat) settlePlan(ctx context.Context, approved bool, face Face) error {
	if err := c.configure(ctx, func(s *session.Settings) { s.Planning = false }); err != nil {
		return err
	}
	if !approved {
		face.Note("The plan is dropped.")
		return nil
	}
	return c.converse(ctx, Input{Text: "The plan is approved. Carry it out."}, false, face)
}
