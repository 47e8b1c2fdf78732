package e2e

import (
	"bufio"
	"encoding/base64"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/secrets"
)

const (
	registryPassword = "marker-hunter2-hunter2"
	registryPatch    = "machine: {sysctls: {vm.swappiness: '7'}, registries: {config: {r.example: {auth: {username: u, password: " + registryPassword + "}}}}}"
)

// dashboard is a running `lemnos ui`.
type dashboard struct {
	url  string
	stop func()
	// tap is set if url leads through it.
	tap *relay
}

// startDashboard returns as soon as it has printed its address.
func startDashboard(t testing.TB, dir string, flags ...string) *dashboard {
	t.Helper()
	cmd, output := exec.CommandContext(t.Context(), binary, append([]string{"ui"}, flags...)...), &process{}
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.SysProcAttr = dir, []string{"HOME=" + dir, "USER=tester"}, output, ownGroup()
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	d := &dashboard{stop: sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt) // It may have ended.
		_ = cmd.Wait()
	})}
	t.Cleanup(d.stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		d.stop()
		t.Fatalf("lemnos ui has printed no address:\n%s", output.progress())
	}
	d.url = strings.TrimSpace(line)
	return d
}

// tapped records all that the page gets from now on.
func (d *dashboard) tapped(t testing.TB) *dashboard {
	t.Helper()
	address, err := url.Parse(d.url)
	check(t, err)
	d.tap = newRelay(t, address.Host)
	address.Host = d.tap.address
	d.url = address.String()
	return d
}

// expectNoSecrets looks for a project's secrets and the registry's password, plain and in base64.
func (d *dashboard) expectNoSecrets(t *testing.T, p *project) {
	t.Helper()
	bundle, err := secrets.Parse([]byte(p.read(t, "secrets.yaml")))
	check(t, err)
	heard := d.tap.heard()
	if !strings.Contains(heard, "password: (redacted)") || !strings.Contains(heard, `"fields":`) {
		t.Error("the answers that were recorded lack the plan or the config")
	}
	for _, secret := range append(bundle.Values(), registryPassword, "PRIVATE KEY") {
		if strings.Contains(heard, secret) || strings.Contains(heard, base64.StdEncoding.EncodeToString([]byte(secret))) {
			t.Errorf("the secret %.6s… has reached the page", secret)
		}
	}
}

// editedKubeconfig returns the path of a copy of the administrator's, whose current context has been changed.
func (m *management) editedKubeconfig(t testing.TB, change func(*clientcmdapi.Context, *clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) string {
	t.Helper()
	config, err := clientcmd.LoadFromFile(m.kubeconfig)
	check(t, err)
	current, path := config.Contexts[config.CurrentContext], filepath.Join(t.TempDir(), "kubeconfig")
	change(current, config.Clusters[current.Cluster], config.AuthInfos[current.AuthInfo])
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

// dashboardOf starts that of a user whose context has the tests' namespace.
func (m *management) dashboardOf(t testing.TB, user string) *dashboard {
	t.Helper()
	return startDashboard(t, t.TempDir(), "--kubeconfig", m.editedKubeconfig(t, func(c *clientcmdapi.Context, _ *clientcmdapi.Cluster, who *clientcmdapi.AuthInfo) {
		c.Namespace, who.Impersonate = team, user
	}))
}

func (b *browser) goToTab(t testing.TB, name string) {
	t.Helper()
	b.click(t, "nav a", name)
	b.see(t, "nav a[aria-current=page]", name)
}

// openDialog returns once the dialog of a button is there.
func (b *browser) openDialog(t testing.TB, selector string, texts ...string) {
	t.Helper()
	b.click(t, selector, texts...)
	b.see(t, "dialog form")
}

// submit expects the open dialog to succeed.
func (b *browser) submit(t testing.TB, verb string) {
	t.Helper()
	b.click(t, "button[type=submit]", verb)
	b.seeNo(t, "dialog form")
}

// submitInVain expects the open dialog to stay, and to say something.
func (b *browser) submitInVain(t testing.TB, verb string, answer ...string) {
	t.Helper()
	b.click(t, "button[type=submit]", verb)
	b.see(t, "dialog [role=alert]", answer...)
}

func (b *browser) cancel(t testing.TB) {
	t.Helper()
	b.click(t, "button", "Cancel")
	b.seeNo(t, "dialog form")
}

// showYAML returns what the open dialog gives for Git.
func (b *browser) showYAML(t testing.TB) string {
	t.Helper()
	b.click(t, "button", "Show YAML")
	b.see(t, "[role=alert] pre")
	return b.eval(t, `() => document.querySelector("dialog [role=alert] pre").innerText`)
}

// expectFit expects that nothing has to be scrolled sideways.
func (b *browser) expectFit(t testing.TB, view string) {
	t.Helper()
	const excess = `() => Math.max(...[...document.querySelectorAll("html, dialog, dialog .body")].map(
		(e) => Math.max(e.scrollWidth - e.clientWidth, Math.floor(e.getBoundingClientRect().right - innerWidth))))`
	if pixels := b.eval(t, excess); pixels != "0" {
		t.Errorf("%s is too wide by %s px", view, pixels)
	}
}
