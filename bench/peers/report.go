package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

type results struct {
	programs []program // curl, Steward, and any peers
	turns    int

	question []series // of each program
	rounds   []series // of each but curl
	crowded  []int    // bytes of the first request with the MCP server, of each but curl

	fullWindow, smallWindow pair
}

// A target is a bound that must hold, and perhaps a harder one to aim for.
type target struct {
	unit      string
	must, aim float64
	atLeast   bool
}

// cells returns the bounds, each with its verdict.
func (t target) cells(got float64) []string {
	cell := func(bound float64) string {
		switch {
		case bound == 0:
			return ""
		case got == bound || got > bound == t.atLeast:
			return fmt.Sprintf("%g%s: met", bound, t.unit)
		}
		return fmt.Sprintf("%g%s: **missed**", bound, t.unit)
	}
	return []string{cell(t.must), cell(t.aim)}
}

func median(s series, of func(sample) float64) float64 {
	values := make([]float64, len(s.samples))
	for i, sample := range s.samples {
		values[i] = of(sample)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func wall(s sample) float64 { return s.wall.Seconds() * 1000 }
func cpu(s sample) float64  { return s.cpu.Seconds() * 1000 }
func peak(s sample) float64 { return float64(s.peak) / 1e6 }

func kilobytes(n int) float64 { return float64(n) / 1000 }

// repeated returns the percentage of the prompts' bytes that a prompt cache
// could serve: those with which the prompt before began too. A prompt is the
// tools and then the messages, as in the APIs' caches.
func repeated(requests [][]byte) (float64, error) {
	var last []byte
	same, total := 0, 0
	for _, body := range requests {
		var request struct{ Tools, Messages json.RawMessage }
		if err := json.Unmarshal(body, &request); err != nil {
			return 0, err
		}
		prompt, n := slices.Concat(request.Tools, request.Messages), 0
		for n < min(len(prompt), len(last)) && prompt[n] == last[n] {
			n++
		}
		same, total, last = same+n, total+len(prompt), prompt
	}
	return 100 * float64(same) / float64(total), nil
}

// A figure is a number to hold against a target, and the way to show it.
type figure struct {
	value float64
	text  string
}

func plain(format string, value float64) figure { return figure{value, fmt.Sprintf(format, value)} }

func (r results) print(w io.Writer) error {
	agents := r.programs[1:]
	var out strings.Builder
	line := func(cells ...string) { fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | ")) }
	// row has figures for the first n agents.
	row := func(what string, t target, n int, of func(agent int) figure) {
		cells := make([]string, len(agents))
		for i := range n {
			cells[i] = of(i).text
		}
		line(slices.Concat([]string{what, cells[0]}, t.cells(of(0).value), cells[1:])...)
	}
	againstCurl := func(all []series, of func(sample) float64) func(int) figure {
		return func(i int) figure {
			ms := median(all[i], of)
			ratio := ms / median(r.question[0], of)
			return figure{ratio, fmt.Sprintf("%.0f ms, %.1f ×", ms, ratio)}
		}
	}
	longAgainstShort := func(p pair) func(int) figure {
		return func(int) figure {
			long, short := median(p.long, wall), median(p.short, wall)
			return figure{long / short, fmt.Sprintf("%.2f ×: %.0f ms to %.0f ms, for requests of %.0f KB and %.0f KB",
				long/short, long, short, kilobytes(len(p.long.requests[0])), kilobytes(len(p.short.requests[0])))}
		}
	}
	shares := make([]float64, len(agents))
	for i, s := range r.rounds {
		var err error
		if shares[i], err = repeated(s.requests); err != nil {
			return fmt.Errorf("reading a request of %s: %w", agents[i].name, err)
		}
	}

	header := []string{"What", agents[0].name, "Must reach", "Aim"}
	for _, peer := range agents[1:] {
		header = append(header, peer.name)
	}
	line(header...)
	out.WriteString(strings.Repeat("|---", len(header)) + "|\n")
	all, asked := len(agents), r.question[1:]
	row("One question, whole process, against curl", target{unit: " ×", must: 4.5, aim: 2.5}, all, againstCurl(asked, wall))
	row("Its processor time", target{}, all, againstCurl(asked, cpu))
	row(fmt.Sprint(toolRounds, " tool rounds, against one curl"), target{unit: " ×", must: 25, aim: 12}, all, againstCurl(r.rounds, wall))
	row("Their processor time", target{}, all, againstCurl(r.rounds, cpu))
	row("Peak memory for one question", target{unit: " MB", must: 50, aim: 30}, all,
		func(i int) figure { return plain("%.1f MB", median(asked[i], peak)) })
	row("First request", target{unit: " KB", must: 7, aim: 4}, all,
		func(i int) figure { return plain("%.2f KB", kilobytes(len(asked[i].requests[0]))) })
	row(fmt.Sprint("First request with ", mcpTools, " MCP tools"), target{unit: " KB", must: 8, aim: 4}, all,
		func(i int) figure { return plain("%.2f KB", kilobytes(r.crowded[i])) })
	row("Prompt bytes of those rounds that repeat the last request's prefix", target{unit: "%", must: 95, atLeast: true}, all,
		func(i int) figure { return plain("%.1f%%", shares[i]) })
	growth := target{unit: " ×", must: 2, aim: 1}
	row("A turn after 10,000 items, against 100: window of 128,000 tokens", growth, 1, longAgainstShort(r.fullWindow))
	row(fmt.Sprintf("The same, with a window of %d,000", smallWindow/1000), growth, 1, longAgainstShort(r.smallWindow))

	fmt.Fprintf(&out, "\nOne curl took %.1f ms, and %.1f ms of processor time. Times are medians of %d runs, or %d for the rounds",
		median(r.question[0], wall), median(r.question[0], cpu), r.turns, len(r.rounds[0].samples))
	if all > 1 {
		fmt.Fprintf(&out, "; for the peers, of %d and %d", len(asked[1].samples), len(r.rounds[1].samples))
	}
	fmt.Fprintf(&out, ". Measured on %s, with %s.\n", machine(), runtime.Version())
	_, err := io.WriteString(w, out.String())
	return err
}

// machine describes the hardware, as far as the system tells.
func machine() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has one
	_, rest, _ := strings.Cut(string(info), "model name\t: ")
	processor, _, _ := strings.Cut(rest, "\n")
	return fmt.Sprintf("%d cores (%s, %s)", runtime.NumCPU(), cmp.Or(processor, runtime.GOARCH), runtime.GOOS)
}
