package cli

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// lastFrame plays events on a terminal of some size, and returns what is left on it.
func lastFrame(width, height int, play func(report func(action plan.Action, node string, state run.State, text string))) []string {
	var out strings.Builder
	p := &liveProgress{out: &out, now: time.Now, size: func() (int, int) { return width, height }}
	play(func(action plan.Action, node string, state run.State, text string) {
		p.report(run.Event{Step: plan.Step{ID: node, Action: action, Node: node}, State: state, Text: text})
	})
	p.pause()
	frames := strings.Split(out.String(), "\r")
	return strings.Split(strings.TrimSpace(ansi.Strip(frames[len(frames)-1])), "\n")
}

func TestLiveProgressHasOneLineForEachNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := lastFrame(50, 24, func(report func(plan.Action, string, run.State, string)) {
			report(plan.Configure, "cp-0", run.Queued, "")
			report(plan.Bootstrap, "cp-0", run.Queued, "")
			report(plan.Join, "worker-0", run.Queued, "")
			report(plan.Configure, "cp-0", run.Done, "configured")
			time.Sleep(3 * time.Second)
			report(plan.Bootstrap, "cp-0", run.Running, "waiting for the Kubernetes API")
		})
		want := []string{
			"⠋ cp-0      bootstrap      3s  waiting for the K…",
			"· worker-0  join               queued",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestLiveProgressKeepsAFailureOnASmallScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := lastFrame(80, 6, func(report func(plan.Action, string, run.State, string)) {
			for i := range 50 {
				report(plan.Join, fmt.Sprint("w-", i), run.Done, "its Node is Ready")
			}
			report(plan.Join, "last", run.Failed, "rejected")
		})
		if len(got) != 4 || !strings.HasPrefix(got[0], "✗ last") || got[3] != "  and 48 more" {
			t.Errorf("the screen:\n%s", strings.Join(got, "\n"))
		}
	})
}
