package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
)

// browser is the one tab of a headless Chromium that reaches only loopback.
type browser struct {
	tab *rod.Page

	mu     sync.Mutex
	faults []string
}

func findChromium(t testing.TB) string {
	t.Helper()
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if chosen := os.Getenv("LEMNOS_CHROMIUM"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("the dashboard's tests need Chromium, and found no %s: install it, or set LEMNOS_CHROMIUM to its path", strings.Join(names, " or "))
	return ""
}

// startChromium returns the address of its DevTools. Rod's own launcher could download a browser.
func startChromium(t testing.TB) (address string) {
	t.Helper()
	home, output := t.TempDir(), &process{}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir=" + home,
		// A page that has been left must give up its connections.
		"--disable-back-forward-cache",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	cmd := exec.Command(findChromium(t), append(args, "about:blank")...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), "HOME="+home), output, ownGroup()
	check(t, cmd.Start())
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It is killed.
		close(ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // It may have ended.
		<-ended
	})
	announcement := regexp.MustCompile(`(ws://\S+)\n`)
	eventually(t, "Chromium to start", func() bool {
		select {
		case <-ended:
			t.Fatalf("Chromium has ended:\n%s", output.progress())
		default:
		}
		return announcement.MatchString(output.progress())
	})
	return announcement.FindStringSubmatch(output.progress())[1]
}

// newBrowser fails the test at its end if a page has thrown, or has broken its content security policy.
func newBrowser(t testing.TB) *browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	chromium := rod.New().Context(ctx).ControlURL(startChromium(t)).NoDefaultDevice()
	check(t, chromium.Connect())
	tab, err := chromium.Page(proto.TargetCreateTarget{})
	check(t, err)
	b := &browser{tab: tab}
	go tab.EachEvent(func(e *proto.RuntimeExceptionThrown) {
		if thrown := e.ExceptionDetails; thrown.Exception != nil {
			b.blame(thrown.Exception.Description)
		} else {
			b.blame(thrown.Text)
		}
	}, func(e *proto.LogEntryAdded) {
		// A refused or broken request is the page's to show.
		if e.Entry.Level == proto.LogLogEntryLevelError && e.Entry.Source != proto.LogLogEntrySourceNetwork {
			b.blame(e.Entry.Text)
		}
	})()
	t.Cleanup(func() {
		for _, fault := range b.takeFaults() {
			t.Errorf("in the page: %s", fault)
		}
	})
	b.resize(t, 1280, 900)
	return b
}

func (b *browser) blame(fault string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.faults = append(b.faults, fault)
}

func (b *browser) takeFaults() (faults []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	faults, b.faults = b.faults, nil
	return faults
}

func (b *browser) resize(t testing.TB, width, height int) {
	t.Helper()
	check(t, b.tab.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1}))
}

func (b *browser) open(t testing.TB, address string) {
	t.Helper()
	check(t, b.tab.Navigate(address))
	check(t, b.tab.WaitLoad())
}

// eval calls a function in the page, and returns its result as text.
func (b *browser) eval(t testing.TB, function string, args ...any) string {
	t.Helper()
	result, err := b.tab.Eval(function, args...)
	check(t, err)
	return result.Value.String()
}

// until gives up at once if the page has failed.
func (b *browser) until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 4); !holds(); time.Sleep(100 * time.Millisecond) {
		if faults := b.takeFaults(); len(faults) > 0 || time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s, with the faults %q. The page shows:\n%s", what, faults, b.eval(t, `() => document.body.innerText.replace(/\s+/g, " ")`))
		}
	}
}

// visible finds the first element that is shown, matches a selector and has some texts. An open dialog hides the rest.
const visible = `((selector, texts) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)].find(
	(e) => e.checkVisibility() && (texts ?? []).every((text) => e.innerText.includes(text))))`

func (b *browser) shows(t testing.TB, selector string, texts ...string) bool {
	t.Helper()
	return b.eval(t, `(...args) => Boolean(`+visible+`(...args))`, selector, texts) == "true"
}

// see waits for one element that has all the texts.
func (b *browser) see(t testing.TB, selector string, texts ...string) {
	t.Helper()
	b.until(t, fmt.Sprintf("%s with %q", selector, texts), func() bool { return b.shows(t, selector, texts...) })
}

func (b *browser) seeNo(t testing.TB, selector string, texts ...string) {
	t.Helper()
	b.until(t, fmt.Sprintf("there to be no %s with %q", selector, texts), func() bool { return !b.shows(t, selector, texts...) })
}

// click uses the mouse. The page moves as it is updated, so a click that would land elsewhere is swallowed and made again.
func (b *browser) click(t testing.TB, selector string, texts ...string) {
	t.Helper()
	const aim = `(...args) => {
		const target = ` + visible + `(...args);
		if (!target) return null;
		target.scrollIntoView({ block: "center" });
		window.landed = false;
		window.aimedAt = target;
		window.guard ??= (e) => {
			window.landed = window.aimedAt.contains(e.target);
			if (!window.landed) e.preventDefault(), e.stopPropagation();
		};
		addEventListener("click", window.guard, { capture: true, once: true });
		const box = target.getClientRects()[0];
		return { x: box.x + box.width / 2, y: box.y + box.height / 2 };
	}`
	b.until(t, fmt.Sprintf("a click on %s with %q", selector, texts), func() bool {
		at, err := b.tab.Eval(aim, selector, texts)
		if check(t, err); at.Value.Nil() {
			return false
		}
		check(t, b.tab.Mouse.MoveTo(proto.Point{X: at.Value.Get("x").Num(), Y: at.Value.Get("y").Num()}))
		check(t, b.tab.Mouse.Click(proto.InputMouseButtonLeft, 1))
		return b.eval(t, `() => window.landed`) == "true"
	})
}

func (b *browser) press(t testing.TB, keys ...input.Key) {
	t.Helper()
	check(t, b.tab.Keyboard.Type(keys...))
}

func (b *browser) typeText(t testing.TB, text string) {
	t.Helper()
	for _, letter := range text {
		b.press(t, input.Key(letter))
	}
}

func named(name string) string { return fmt.Sprintf("[name=%q]", name) }

// fill types over what a field holds.
func (b *browser) fill(t testing.TB, name, text string) {
	t.Helper()
	b.click(t, named(name))
	b.eval(t, `() => document.activeElement.select()`)
	b.typeText(t, text)
}

// choose types the beginning of an option's label, since the list of a select is not part of the page.
func (b *browser) choose(t testing.TB, selector, label string) {
	t.Helper()
	b.see(t, selector)
	b.until(t, "the option "+label, func() bool {
		b.eval(t, `(selector) => (document.activeElement.blur(), `+visible+`(selector).focus())`, selector)
		b.typeText(t, label)
		return strings.HasPrefix(b.eval(t, `() => document.activeElement.selectedOptions[0].label`), label)
	})
}
