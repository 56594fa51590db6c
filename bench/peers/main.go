// Peers measures Steward beside air-agent, nanobot and a bare curl, against one
// scripted model on loopback, and prints Markdown for docs/performance.md.
//
//	go run ./bench/peers [-peers=false] [-n 24]
//
// It needs go and curl. For the peers it needs python3, and installs them in
// the user's cache folder. The programs take turns, so that a change in the
// machine's load meets them all.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
)

const (
	toolRounds = 50
	mcpTools   = 500
	// The peers take seconds, so they sit out most turns.
	peerEvery = 6

	// A turn that grows a session logs 100 items: the prompt, the answer, and
	// for each round a reply, with a mark and a result for each of its calls.
	growthRounds, growthCalls = 14, 3
	shortTurns, longTurns     = 1, 100
	smallWindow               = 16_000 // tokens: about what a session of 100 items needs
)

type options struct {
	turns   int
	peers   bool
	steward string
}

func main() {
	var o options
	flag.IntVar(&o.turns, "n", 24, "timed runs of each case")
	flag.BoolVar(&o.peers, "peers", true, "run air-agent and nanobot too")
	flag.StringVar(&o.steward, "steward", "", "measure this `binary` instead of building one")
	serve := flag.Bool("serve-mcp", false, "be the MCP server; the benchmark does this itself")
	flag.Parse()
	log.SetFlags(0)
	if o.turns < 1 || flag.NArg() > 0 {
		log.Fatal("usage: peers [-peers=false] [-n RUNS] [-steward BINARY], with at least one run")
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *serve {
		err = serveMCP(ctx)
	} else {
		err = run(ctx, o)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "steward-peers-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l := &lab{dir: dir, model: newModel()}
	defer l.model.Close()
	programs, err := l.prepare(ctx, o)
	if err != nil {
		return err
	}

	r := results{programs: programs, turns: o.turns}
	// This comes first: a child's peak memory is at least what its parent's has been.
	log.Print("one question")
	if r.question, err = l.race(ctx, programs, script{}, o.turns); err != nil {
		return err
	}
	agents := programs[1:] // all but curl
	log.Printf("%d tool rounds", toolRounds)
	if r.rounds, err = l.race(ctx, agents, script{rounds: toolRounds, calls: 1}, (o.turns+1)/2); err != nil {
		return err
	}
	log.Printf("%d MCP tools", mcpTools)
	for _, p := range agents {
		first, err := l.run(ctx, p, job{home: p.name + "-mcp", mcp: true, script: script{keep: true}})
		if err != nil {
			return err
		}
		r.crowded = append(r.crowded, len(first.requests[0]))
	}
	log.Print("long sessions")
	if r.fullWindow, err = l.sessions(ctx, agents[0], 0, o.turns); err != nil {
		return err
	}
	if r.smallWindow, err = l.sessions(ctx, agents[0], smallWindow, o.turns); err != nil {
		return err
	}
	return r.print(os.Stdout)
}

// A series is one program's runs of one case.
type series struct {
	requests [][]byte // of a first run, which is not timed
	samples  []sample
}

// race lets programs take turns at a script, each run in a new session.
func (l *lab) race(ctx context.Context, programs []program, s script, turns int) ([]series, error) {
	all := make([]series, len(programs))
	for turn := range turns + 1 {
		for i, p := range programs {
			if p.slow && turn > 0 && (turn-1)%peerEvery != 0 {
				continue
			}
			s.keep = turn == 0
			got, err := l.run(ctx, p, job{home: fmt.Sprint(p.name, "-", s.rounds), session: fmt.Sprint("s", turn), script: s})
			if err != nil {
				return nil, err
			}
			if turn == 0 {
				all[i].requests = got.requests
			} else {
				all[i].samples = append(all[i].samples, got)
			}
		}
	}
	return all, nil
}

// A pair is the same turn in a short session and in a long one.
type pair struct{ short, long series }

// sessions grows two sessions, each in a home of its own, by ordinary turns
// that compact when they must. It then times one more question in each, in turn.
func (l *lab) sessions(ctx context.Context, steward program, window, turns int) (p pair, _ error) {
	var jobs []job
	for _, length := range []int{shortTurns, longTurns} {
		j := job{home: filepath.Join("sessions", fmt.Sprint(window, "-", length)), session: "grown", window: window}
		jobs = append(jobs, j)
		j.script = script{rounds: growthRounds, calls: growthCalls}
		for range length {
			if _, err := l.run(ctx, steward, j); err != nil {
				return p, err
			}
		}
	}
	for range turns {
		for i, s := range []*series{&p.short, &p.long} {
			jobs[i].keep = true
			got, err := l.run(ctx, steward, jobs[i])
			if err != nil {
				return p, err
			}
			s.requests, s.samples = got.requests, append(s.samples, got)
		}
	}
	return p, nil
}
