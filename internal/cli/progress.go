package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"lemnos.dev/lemnos/internal/engine/run"
)

// progress shows a run as it goes.
type progress interface {
	report(run.Event)
	// pause leaves the terminal to other output until the next report.
	pause()
}

func (a *app) newProgress() progress {
	if f, ok := a.Err.(*os.File); ok && term.IsTerminal(int(f.Fd())) && a.Getenv("TERM") != "dumb" {
		return &liveProgress{out: f, now: a.Now, size: func() (int, int) {
			if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		}}
	}
	return &plainProgress{out: a.Err, now: a.Now}
}

// plainProgress writes a line for each change, for logs and pipes.
type plainProgress struct {
	mu  sync.Mutex
	out io.Writer
	now func() time.Time
}

func (p *plainProgress) pause() {}

func (p *plainProgress) report(e run.Event) {
	if e.State == run.Queued {
		return
	}
	text := e.Text
	if e.State != run.Running {
		text = string(e.State) + ": " + text
	}
	if e.Step.ID != "" {
		text = strings.TrimSpace(fmt.Sprintf("%s %s", e.Step.Title(), e.Step.Node)) + ": " + text
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Fprintln(p.out, p.now().Format(time.TimeOnly), text)
}

// liveProgress keeps one line per node up to date on a terminal. It reads no
// input, so Ctrl-C stays a signal.
type liveProgress struct {
	out  io.Writer
	now  func() time.Time
	size func() (width, height int)

	mu    sync.Mutex
	rows  []*progressRow
	drawn int
	// stop ends the ticker, and is nil while paused.
	stop chan struct{}
}

// progressRow is one node's latest event.
type progressRow struct {
	run.Event

	// left counts the node's steps that have not ended.
	left         int
	began, ended time.Time
}

func (p *liveProgress) report(e run.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()

	i := slices.IndexFunc(p.rows, func(row *progressRow) bool {
		return row.Step.Node == e.Step.Node && (row.Step.ID == "") == (e.Step.ID == "")
	})
	if i < 0 {
		i, p.rows = len(p.rows), append(p.rows, &progressRow{Event: e})
	}
	p.rows[i].update(e, p.now())

	if p.stop == nil {
		p.stop = make(chan struct{})
		go p.tick(p.stop)
	}
}

func (r *progressRow) update(e run.Event, now time.Time) {
	if e.State == run.Queued {
		r.left++
		return
	}
	r.Event, r.began, r.ended = e, cmp.Or(r.began, now), time.Time{}
	if e.State != run.Running {
		r.left, r.ended = r.left-1, now
	}
}

func (p *liveProgress) tick(stop <-chan struct{}) {
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			p.mu.Lock()
			if p.stop == stop {
				p.draw()
			}
			p.mu.Unlock()
		}
	}
}

func (p *liveProgress) pause() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stop == nil {
		return
	}
	close(p.stop)
	p.draw()
	fmt.Fprintln(p.out)
	p.stop, p.rows, p.drawn = nil, nil, 0
}

// draw replaces the lines of the last draw. None may wrap or scroll away, or
// the cursor could not get back to the first.
func (p *liveProgress) draw() {
	width, height := p.size()
	lines := p.lines(max(height-2, 2))

	var b strings.Builder
	b.WriteString("\r")
	if p.drawn > 0 {
		b.WriteString(ansi.CursorUp(p.drawn))
	}
	for _, line := range lines {
		b.WriteString(ansi.Truncate(line, width-1, "…") + ansi.EraseLineRight + "\n")
	}
	b.WriteString(ansi.EraseScreenBelow)
	p.drawn = len(lines)
	fmt.Fprint(p.out, b.String())
}

func (p *liveProgress) lines(most int) []string {
	// A wait of the whole run is over once any step has an event.
	rows := slices.DeleteFunc(slices.Clone(p.rows), func(r *progressRow) bool { return r.Step.ID == "" && len(p.rows) > 1 })
	hidden := 0
	if len(rows) > most {
		urgency := []run.State{run.Failed, run.Running, run.Queued, run.Done}
		slices.SortStableFunc(rows, func(a, b *progressRow) int {
			return cmp.Compare(slices.Index(urgency, a.State), slices.Index(urgency, b.State))
		})
		rows, hidden = rows[:most-1], len(rows)-most+1
	}

	nameWidth, actionWidth := 0, 0
	for _, r := range rows {
		nameWidth, actionWidth = max(nameWidth, len(r.Step.Node)), max(actionWidth, len(r.Step.Title()))
	}
	var lines []string
	for _, r := range rows {
		mark, elapsed := r.mark(p.now()), ""
		if !r.began.IsZero() {
			elapsed = cmp.Or(r.ended, p.now()).Sub(r.began).Round(time.Second).String()
		}
		text, _, _ := strings.Cut(cmp.Or(r.Text, string(r.State)), "\n")
		lines = append(lines, fmt.Sprintf("%s %-*s  %-*s  %6s  %s", mark, nameWidth, r.Step.Node, actionWidth, r.Step.Title(), elapsed, text))
	}
	if hidden > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", hidden))
	}
	return lines
}

func (r *progressRow) mark(now time.Time) string {
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	switch {
	case r.State == run.Running:
		return string(spinner[now.UnixMilli()/100%int64(len(spinner))])
	case r.State == run.Failed:
		return "✗"
	case r.State == run.Done && r.left <= 0:
		return "✓"
	}
	return "·"
}
