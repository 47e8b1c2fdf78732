package adopt_test

import (
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"

	"lemnos.dev/lemnos/internal/compiler/adopt"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

const plainSchematic = "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"

var testSecrets = sync.OnceValue(newSecrets)

// newSecrets uses an old contract, whose keys are quick to make.
func newSecrets() *secrets.Bundle {
	bundle, err := secrets.Generate(time.Now(), version.Version{Major: 1, Minor: 5})
	if err != nil {
		panic(err)
	}
	return bundle
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// maker makes nodes as talosctl would, with no code of Lemnos's.
type maker struct {
	t *testing.T
	// contract is the minor that configs are generated for, and talos the one that runs.
	contract, talos int
	secrets         *secrets.Bundle
}

func newMaker(t *testing.T, minor int) maker { return maker{t, minor, minor, testSecrets()} }

func (m maker) controlPlane(host int, patches ...string) adopt.Node {
	return m.node(machine.TypeControlPlane, host, patches...)
}

func (m maker) worker(host int, patches ...string) adopt.Node {
	return m.node(machine.TypeWorker, host, patches...)
}

func (m maker) node(role machine.Type, host int, patches ...string) adopt.Node {
	m.t.Helper()
	talos := version.Version{Major: 1, Minor: m.talos, Patch: 2}
	release, _ := version.TalosRelease(talos)
	in, err := generate.NewInput("prod", "https://192.0.2.10:6443", strings.TrimPrefix(release.DefaultKubernetes.String(), "v"),
		generate.WithSecretsBundle(m.secrets.Machinery()), generate.WithVersionContract(&config.VersionContract{Major: 1, Minor: m.contract}),
		generate.WithInstallDisk("/dev/sda"), generate.WithDNSDomain("cluster.local"),
		generate.WithInstallImage(fmt.Sprintf("factory.talos.dev/metal-installer/%s:v1.%d.2", plainSchematic, m.contract)))
	check(m.t, err)
	generated, err := in.Config(role)
	check(m.t, err)

	out := configpatcher.WithConfig(generated)
	for _, text := range patches {
		patch, err := configpatcher.LoadPatch([]byte(text))
		check(m.t, err)
		out, err = configpatcher.Apply(out, []configpatcher.Patch{patch})
		check(m.t, err)
	}
	patched, err := out.Config()
	check(m.t, err)
	text, err := patched.EncodeBytes(encoder.WithComments(encoder.CommentsDisabled))
	check(m.t, err)
	return adopt.Node{Machine: &facts.Machine{
		Address: netip.AddrFrom4([4]byte{192, 0, 2, byte(host)}), ControlPlane: role != machine.TypeWorker,
		Hostname: fmt.Sprint("talos-abc-", host), Config: parse(m.t, string(text)),
		System: facts.System{Talos: talos, Platform: "metal", Schematic: plainSchematic},
	}}
}

func parse(t testing.TB, text string) *machineconfig.Config {
	t.Helper()
	c, err := machineconfig.Parse([]byte(text))
	check(t, err)
	return c
}

// edited changes a node's config as text. With no old text, it appends.
func edited(t *testing.T, n adopt.Node, old, replacement string) adopt.Node {
	t.Helper()
	text := string(n.Config.Bytes())
	switch {
	case old == "":
		text += replacement
	case !strings.Contains(text, old):
		t.Fatalf("the config has no %q", old)
	default:
		text = strings.Replace(text, old, replacement, 1)
	}
	n.Config = parse(t, text)
	return n
}

// project is what an import gave.
type project struct {
	*scaffold.Draft
	// plain is the cluster file and the patches that are not secret, and all has those too.
	plain, all string
	warnings   string
	rendered   map[netip.Addr]*machineconfig.Config
}

func imported(t testing.TB, nodes ...adopt.Node) project {
	t.Helper()
	draft, warnings, err := adopt.Import(nodes, adopt.Options{Dir: "project"})
	check(t, err)
	text, err := scaffold.Format(draft.Cluster)
	check(t, err)

	p := project{Draft: draft, plain: string(text), all: string(text), rendered: renderAll(t, draft)}
	for _, f := range draft.Files {
		file := fmt.Sprintf("-- %s --\n%s", f.Path, f.Data)
		if p.all += file; !f.Secret {
			p.plain += file
		}
	}
	for _, d := range warnings {
		p.warnings += d.String() + "\n"
	}
	return p
}

func renderAll(t testing.TB, draft *scaffold.Draft) map[netip.Addr]*machineconfig.Config {
	t.Helper()
	loaded, err := draft.Load()
	check(t, err)
	configs := map[netip.Addr]*machineconfig.Config{}
	for _, n := range loaded.Cluster.Nodes {
		rendered, err := loaded.Renderer.Node(n.Name, render.Declared(loaded.Cluster, n))
		check(t, err)
		configs[n.Address] = parse(t, string(rendered.Bytes))
	}
	return configs
}

// reproduced imports nodes, and expects the project to render their very configs.
func reproduced(t testing.TB, nodes ...adopt.Node) project {
	t.Helper()
	p := imported(t, nodes...)
	for _, n := range nodes {
		if got := p.rendered[n.Address]; got.Hash() != n.Config.Hash() {
			t.Errorf("%s differs in %v, from:\n%s", n.Address, machineconfig.Diff(n.Config, got), p.all)
		}
	}
	return p
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}
