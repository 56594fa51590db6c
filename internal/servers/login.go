package servers

import (
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/internal/home"
)

// OAuth is for a server that does not register clients by itself.
type OAuth struct {
	ClientID     home.Scalar   `yaml:"client_id,omitempty"`
	ClientSecret home.Scalar   `yaml:"client_secret,omitempty"`
	Scopes       []home.Scalar `yaml:"scopes,omitempty"`
	CallbackPort uint16        `yaml:"callback_port,omitempty"`
}

func (e Entry) account(h *home.Home) oauth.Account {
	address := string(e.URL)
	if !e.Expanded {
		address = expand(h, e.URL)
	}
	account := oauth.Account{
		URL: address, File: h.Path("logins", "server-"+url.PathEscape(e.Name)+".json"), OnSecret: h.Secrets.Add,
		ClientID: expand(h, e.OAuth.ClientID), ClientSecret: expand(h, e.OAuth.ClientSecret), CallbackPort: int(e.OAuth.CallbackPort),
	}
	for _, scope := range e.OAuth.Scopes {
		account.Scopes = append(account.Scopes, string(scope))
	}
	return account
}

// Account returns the user's account with a remote server, to log in or out.
func Account(h *home.Home, entries []Entry, name string) (oauth.Account, error) {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
	switch {
	case i < 0:
		return oauth.Account{}, errNoServer(name)
	case entries[i].Err == nil && entries[i].URL == "":
		return oauth.Account{}, fmt.Errorf("server %q is a local program, and has no login; give it what it needs under env in %s", name, File)
	}
	return entries[i].account(h), entries[i].Err
}

func (e Entry) withLoginAdvice(err error) error {
	if errors.Is(err, oauth.ErrLoginNeeded) {
		return fmt.Errorf("%w; the user must run steward mcp login %s", err, e.Name)
	}
	return err
}
