package notify

import (
	"net/mail"
	"net/url"

	"github.com/steward/steward/internal/home"
)

// Whoever knows one of these addresses can post to it. The word SECRET in their
// names has them masked everywhere, which a name that ends in URL would not.
var (
	webhookAddress = setting("STEWARD_NOTIFY_SECRET_ADDRESS", "The URL to which the webhook channel posts JSON", home.URL)
	slackAddress   = setting("STEWARD_SLACK_SECRET_ADDRESS", "The URL of a Slack incoming webhook", home.URL)
	teamsAddress   = setting("STEWARD_TEAMS_SECRET_ADDRESS", "The URL of a Teams Workflows webhook", home.URL)
	ntfyAddress    = setting("STEWARD_NTFY_SECRET_ADDRESS", "The URL of an ntfy topic", home.URL)
)

var (
	webhookToken = setting("STEWARD_NOTIFY_TOKEN", "A bearer token for the webhook channel", home.Text)
	ntfyToken    = setting("STEWARD_NTFY_TOKEN", "An access token for the ntfy topic", home.Text)
	smtpServer   = setting("STEWARD_SMTP_SERVER", "The mail server: smtp://HOST[:PORT] for STARTTLS, or smtps://HOST[:PORT]", mailServer)
	smtpUser     = setting("STEWARD_SMTP_USER", "The name with which to log in to the mail server", home.Text)
	smtpPassword = setting("STEWARD_SMTP_PASSWORD", "The password for the mail server", home.Text)
	emailTo      = setting("STEWARD_EMAIL_TO", "Who gets notifications by email", mailboxes)
	emailFrom    = setting("STEWARD_EMAIL_FROM", "The sender of those emails; the first recipient by default", mailbox)
)

// Settings lists this package's settings.
func Settings() []home.Info {
	return []home.Info{
		webhookAddress.Info(), webhookToken.Info(), slackAddress.Info(), teamsAddress.Info(), ntfyAddress.Info(), ntfyToken.Info(),
		smtpServer.Info(), smtpUser.Info(), smtpPassword.Info(), emailTo.Info(), emailFrom.Info(),
	}
}

func setting[T any](name, help string, kind home.Kind[T]) home.Setting[T] {
	return home.Setting[T]{Name: name, Help: help, Kind: kind}
}

var (
	mailServer = home.Kind[*url.URL]{
		Want: "smtp://HOST[:PORT] or smtps://HOST[:PORT], with no user or password",
		Parse: func(text string) (*url.URL, bool) {
			u, err := url.Parse(text)
			return u, err == nil && (u.Scheme == "smtp" || u.Scheme == "smtps") && u.Hostname() != "" && u.User == nil
		},
	}

	mailbox = home.Kind[*mail.Address]{Want: "an email address", Parse: func(text string) (*mail.Address, bool) {
		address, err := mail.ParseAddress(text)
		return address, err == nil
	}}

	mailboxes = home.Kind[[]*mail.Address]{Want: "email addresses, separated by commas", Parse: func(text string) ([]*mail.Address, bool) {
		addresses, err := mail.ParseAddressList(text)
		return addresses, err == nil && len(addresses) > 0
	}}
)
