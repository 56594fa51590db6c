package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/web"
)

const infoFile = "serve.json"

// Info is what a daemon that is ready says of itself, in serve.json.
type Info struct {
	URL      string         `json:"url"`
	Public   string         `json:"public_url,omitempty"`
	Token    string         `json:"token,omitempty"`
	MCPToken string         `json:"mcp_token,omitempty"`
	PID      int            `json:"pid"`
	Worker   string         `json:"worker,omitempty"` // its id in a fleet
	Started  time.Time      `json:"started"`
	Sources  []event.Status `json:"event_sources,omitempty"`

	published bool
}

func newInfo(server *web.Server) Info {
	return Info{
		URL: server.URL, Public: server.PublicURL(), Token: server.Token, MCPToken: server.MCPToken,
		PID: os.Getpid(), Started: time.Now().Truncate(time.Second),
	}
}

func (d *daemon) publish() error {
	text, err := json.MarshalIndent(d.info, "", "  ")
	if err != nil {
		return err
	}
	d.info.published = true
	return userfile.Write(d.Home.Path(infoFile), append(text, '\n'))
}

func withdraw(a *assistant.Assistant) error {
	if err := os.Remove(a.Home.Path(infoFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// retract removes the file, unless it is that of another worker on the same home.
func (d *daemon) retract() error {
	if info, err := readInfo(d.Assistant); err == nil && info != nil && info.Worker != d.info.Worker {
		return nil
	}
	return withdraw(d.Assistant)
}

func readInfo(a *assistant.Assistant) (info *Info, err error) {
	err = userfile.ReadJSON(a.Home.Path(infoFile), &info)
	return info, err
}

// Running returns the home's daemon, or nil if none is ready. The file alone does
// not tell, since a kill leaves it behind. Of workers that share a home, it is the last to start.
func Running(ctx context.Context, a *assistant.Assistant) (*Info, error) {
	if !a.Serving() {
		return nil, nil
	}
	info, err := readInfo(a)
	if info == nil || !a.Fleet.Here.InFleet() {
		return info, err
	}
	workers, err := a.Fleet.Workers(ctx)
	if !slices.ContainsFunc(workers, func(w fleet.Worker) bool { return w.ID == info.Worker }) {
		return nil, err
	}
	return info, nil
}
