package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/home"
)

// The channels.
const (
	Console = "console"
	File    = "file"
	Desktop = "desktop"
	Webhook = "webhook"
	Slack   = "slack"
	Teams   = "teams"
	Ntfy    = "ntfy"
	Email   = "email"
)

// A letter is a notification on its way.
type letter struct {
	Notification
	id string // the same in every attempt
}

// A channel is a way to reach the user.
type channel struct {
	name     string
	send     func(*Outbox, context.Context, letter) error
	needs    []home.Info   // the settings without which it cannot work
	lease    time.Duration // after which the attempt of a dead process is made again
	patience time.Duration // from the first failure to giving up
}

const (
	sendTimeout = 30 * time.Second
	day         = 24 * time.Hour
)

// channels lists every channel. If console is nil, that one can be named but not sent to.
func channels(console func(Notification)) []channel {
	const lease = 2 * sendTimeout
	show := func(_ *Outbox, _ context.Context, l letter) error {
		console(l.Notification)
		return nil
	}
	return []channel{
		{Console, show, nil, lease, day},
		{File, (*Outbox).sendFile, nil, time.Second, day}, // a second attempt does no harm
		{Desktop, (*Outbox).sendDesktop, nil, lease, 2 * time.Minute},
		{Webhook, (*Outbox).sendWebhook, []home.Info{webhookAddress.Info()}, lease, day},
		{Slack, (*Outbox).sendSlack, []home.Info{slackAddress.Info()}, lease, day},
		{Teams, (*Outbox).sendTeams, []home.Info{teamsAddress.Info()}, lease, day},
		{Ntfy, (*Outbox).sendNtfy, []home.Info{ntfyAddress.Info()}, lease, day},
		{Email, (*Outbox).sendEmail, []home.Info{smtpServer.Info(), emailTo.Info()}, lease, day},
	}
}

// styles is how the channels show a level.
var styles = map[Level]struct {
	icon      string // on the desktop
	urgency   byte   // there too: 1 is normal, and 2 stays until dismissed
	tag       string // ntfy's name of an emoji
	priority  string // in ntfy
	cardColor string
}{
	Info:    {"dialog-information", 1, "information_source", "default", "Default"},
	Success: {"dialog-information", 1, "white_check_mark", "default", "Good"},
	Warning: {"dialog-warning", 1, "warning", "high", "Warning"},
	Error:   {"dialog-error", 2, "rotating_light", "high", "Attention"},
}

// CheckChannels reports a name that is not a channel's. Letter case does not matter.
func CheckChannels(names []string) error {
	var known []string
	for _, c := range channels(nil) {
		known = append(known, c.name)
	}
	for _, name := range names {
		if !slices.Contains(known, strings.ToLower(name)) {
			return fmt.Errorf("unknown notification channel %q; the channels are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// CheckConfigured reports which of the named channels are not set up, and the variables that they lack.
func (o *Outbox) CheckConfigured(names []string) error {
	var errs []error
	for _, c := range channels(nil) {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, c.name) }) {
			errs = append(errs, o.ready(c))
		}
	}
	return errors.Join(errs...)
}

// Configured lists the remote channels that are set up.
func (o *Outbox) Configured() []string {
	var names []string
	for _, c := range channels(nil) {
		if len(c.needs) > 0 && o.ready(c) == nil {
			names = append(names, c.name)
		}
	}
	return names
}

// ready quotes no value, since a mistyped secret is still most of a secret.
func (o *Outbox) ready(c channel) error {
	for _, need := range c.needs {
		value := o.Home.Getenv(need.Name)
		if value == "" {
			return fmt.Errorf("the %s channel is not set up; run: steward config set %s", c.name, need.Name)
		}
		if bad, ok := errors.AsType[*home.SettingError](need.Check(value)); ok {
			return fmt.Errorf("the %s channel is not set up: %s must be %s", c.name, bad.Name, bad.Want)
		}
	}
	return nil
}

// A permanentError is a failure that another attempt would repeat.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// A throttledError is a receiver's request to be left alone for a while.
type throttledError struct {
	error
	wait time.Duration
}
