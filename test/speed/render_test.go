// Package speed measures the compiler against what it must beat, in one run.
package speed

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	"github.com/siderolabs/talos/pkg/machinery/config/machine"
	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

var sharedPatches = []string{`
machine:
  sysctls: {vm.max_map_count: "262144", fs.inotify.max_user_watches: "1048576"}
  kubelet:
    extraArgs: {rotate-server-certificates: "true"}
    nodeIP: {validSubnets: [198.18.0.0/15]}
  time: {servers: [time.example.com]}
`, `
machine:
  kernel: {modules: [{name: nvme_tcp}]}
  kubelet:
    extraMounts: [{destination: /var/mnt/data, type: bind, source: /var/mnt/data, options: [bind, rshared, rw]}]
---
apiVersion: v1alpha1
kind: RegistryMirrorConfig
name: docker.io
endpoints: [{url: "https://mirror.example.com"}]
`}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func address(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{198, 18, byte(1 + i/250), byte(1 + i%250)})
}

// project writes a cluster in which each worker has its own name and static address.
func project(b *testing.B, nodes int, bundle *secrets.Bundle) string {
	b.Helper()
	var text strings.Builder
	fmt.Fprintf(&text, `apiVersion: lemnos.dev/v1alpha1
kind: TalosCluster
metadata: {name: fleet}
spec:
  talosVersion: v1.12.6
  kubernetesVersion: v1.34.3
  configContract: v1.12
  clusterEndpoint: https://192.0.2.10:6443
  install: {disk: /dev/sda}
  patches: [{inline: %q}, {inline: %q}]
  controlPlane: {nodes: [{name: cp, address: 192.0.2.11}]}
  workers:
    - name: general
      nodes:
`, sharedPatches[0], sharedPatches[1])
	for i := range nodes - 1 {
		fmt.Fprintf(&text, "        - {name: w-%d, address: %s, network: {interfaces: [{name: eth0, addresses: [%[2]s/15], gateway: 198.18.0.1}]}}\n", i, address(i))
	}
	dir := b.TempDir()
	keys, err := bundle.Marshal()
	check(b, err)
	check(b, os.WriteFile(filepath.Join(dir, "secrets.yaml"), keys, 0o600))
	check(b, os.WriteFile(filepath.Join(dir, "cluster.yaml"), []byte(text.String()), 0o600))
	return filepath.Join(dir, "cluster.yaml")
}

type metal struct{}

func (metal) String() string        { return "metal" }
func (metal) RequiresInstall() bool { return true }
func (metal) InContainer() bool     { return false }

// perNode is one generate, patch, validate and encode pass for each node.
func perNode(b *testing.B, nodes int, bundle *secrets.Bundle, options ...encoder.Option) {
	b.Helper()
	for i := range nodes {
		in, err := generate.NewInput("fleet", "https://192.0.2.10:6443", "1.34.3", generate.WithSecretsBundle(bundle.Machinery()),
			generate.WithVersionContract(config.TalosVersion1_12), generate.WithInstallDisk("/dev/sda"))
		check(b, err)
		cfg, err := in.Config(machine.TypeWorker)
		check(b, err)
		patches, err := configpatcher.LoadPatches([]string{sharedPatches[0], sharedPatches[1], fmt.Sprintf(
			"{apiVersion: v1alpha1, kind: HostnameConfig, auto: 'off', hostname: w-%d}\n---\n"+
				"{apiVersion: v1alpha1, kind: LinkConfig, name: eth0, addresses: [{address: %s/15}], routes: [{gateway: 198.18.0.1}]}\n", i, address(i))})
		check(b, err)
		patched, err := configpatcher.Apply(configpatcher.WithConfig(cfg), patches)
		check(b, err)
		cfg, err = patched.Config()
		check(b, err)
		_, err = cfg.Validate(metal{})
		check(b, err)
		_, err = cfg.EncodeBytes(options...)
		check(b, err)
	}
}

// inMemory reads, checks and renders a project, and writes nothing.
func inMemory(b *testing.B, file string) {
	b.Helper()
	p, err := load.Load(load.Options{Files: []string{file}})
	check(b, err)
	var group errgroup.Group
	group.SetLimit(4)
	for _, n := range p.Cluster.Nodes {
		group.Go(func() error {
			_, err := p.Renderer.Node(n.Name, render.Versions{})
			return err
		})
	}
	check(b, group.Wait())
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func BenchmarkRender(b *testing.B) {
	bundle, err := secrets.Generate(time.Now(), version.NewestContract())
	check(b, err)
	lemnos := filepath.Join(b.TempDir(), "lemnos")
	check(b, exec.CommandContext(b.Context(), "go", "build", "-o", lemnos, "../../cmd/lemnos").Run())
	thousand, tenThousand := project(b, 1000, bundle), project(b, 10_000, bundle)

	var commented, plain, ours, command, large, start float64
	var peak int64
	for b.Loop() {
		whole := exec.CommandContext(b.Context(), lemnos, "render", "-f", thousand, "--out", b.TempDir())
		command += timed(func() { check(b, whole.Run()) })
		start += timed(func() { check(b, exec.CommandContext(b.Context(), lemnos, "version").Run()) })
		// A child's peak begins at its parent's size, so only the first is its own.
		if usage, ok := whole.ProcessState.SysUsage().(*syscall.Rusage); ok && peak == 0 {
			peak = usage.Maxrss
		}
		commented += timed(func() { perNode(b, 1000, bundle) })
		plain += timed(func() { perNode(b, 1000, bundle, encoder.WithComments(encoder.CommentsDisabled)) })
		ours += timed(func() { inMemory(b, thousand) })
		large += timed(func() { inMemory(b, tenThousand) })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(commented/ours, "x-default-pass")
	b.ReportMetric(plain/ours, "x-uncommented-pass")
	b.ReportMetric(large/ours, "x-for-10x-nodes")
	b.ReportMetric(1000*ours/float64(b.N), "ms/render")
	b.ReportMetric(1000*command/float64(b.N), "ms/command")
	b.ReportMetric(float64(peak)/1024, "MiB/command")
	b.ReportMetric(1000*start/float64(b.N), "ms/version")
}
