package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// spending is CPU time in seconds, by who has spent it.
type spending struct {
	// hosts is the test's own process, which also has the management cluster's etcd and kubelets.
	// executors are its children that have ended, and kubernetes the management cluster's programs.
	manager, executors, hosts, kubernetes float64
}

func (f *fleet) pid(t testing.TB) int {
	t.Helper()
	return f.sandbox.PodPID(t, system, f.m.leader(t))
}

func (f *fleet) spent(t testing.TB) (s spending) {
	t.Helper()
	s.manager = statOf(strconv.Itoa(f.pid(t))).own
	self := statOf("self")
	s.hosts, s.executors = self.own, self.reaped
	all, err := filepath.Glob("/proc/[0-9]*")
	check(t, err)
	for _, dir := range all {
		if p := statOf(filepath.Base(dir)); p.parent == os.Getpid() && strings.HasPrefix(p.name, "kube-") {
			s.kubernetes += p.own
		}
	}
	return s
}

type processStat struct {
	name   string
	parent int
	// own and reaped are the CPU seconds of the process, and of its children that have ended.
	own, reaped float64
}

// statOf returns nothing for a process that has ended.
func statOf(pid string) (p processStat) {
	text, _ := os.ReadFile("/proc/" + pid + "/stat")
	_, rest, _ := strings.Cut(string(text), "(")
	p.name, rest, _ = strings.Cut(rest, ") ")
	if fields := strings.Fields(rest); len(fields) > 14 {
		const ticksPerSecond = 100
		p.parent = int(number(fields[1]))
		p.own, p.reaped = (number(fields[11])+number(fields[12]))/ticksPerSecond, (number(fields[13])+number(fields[14]))/ticksPerSecond
	}
	return p
}

func number(text string) float64 {
	n, _ := strconv.ParseFloat(text, 64) // The kernel and Prometheus write numbers.
	return n
}

// peakMiB samples a process's anonymous resident memory while do runs. The kernel's own
// high-water mark would include the pages of the program, which it can drop.
func peakMiB(pid int, do func()) (peak float64) {
	done, ended := make(chan struct{}), make(chan struct{})
	defer func() {
		close(done)
		<-ended
	}()
	go func() {
		defer close(ended)
		for {
			peak = max(peak, anonymousMiB(pid))
			select {
			case <-done:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	do()
	return
}

// metric reads one series of the manager's.
func (f *fleet) metric(t testing.TB, series string) float64 {
	t.Helper()
	return seriesIn(t, f.m.fetch(t, "8080", "/metrics"), series)
}

func seriesIn(t testing.TB, page, series string) (value float64) {
	t.Helper()
	_, rest, _ := strings.Cut(page, "\n"+series+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("read the metric %s: %v", series, err)
	}
	return value
}

func (f *fleet) passes(t testing.TB) float64 {
	t.Helper()
	return f.metric(t, `lemnos_reconcile_duration_seconds_count{controller="taloscluster"}`)
}

var apiWrite = regexp.MustCompile(`(?m)^apiserver_request_total\{.*,group="(.*?)",resource="(.*?)",.*subresource="(.*?)",verb="(POST|PUT|PATCH|APPLY|DELETE|DELETECOLLECTION)".*\} (\S+)$`)

// apiWrites asks the API server how many writes it has served, to anybody, by verb and resource. It leaves out
// Leases, and the failures of Kubernetes' own controllers to make endpoints of the sandbox's loopback addresses.
// Their events are of the core group, and the manager's are not.
func (f *fleet) apiWrites(t testing.TB) map[string]float64 {
	t.Helper()
	writes := map[string]float64{}
	for _, m := range apiWrite.FindAllStringSubmatch(f.m.kubectl(t, 0, "get", "--raw", "/metrics"), -1) {
		if !slices.Contains([]string{"coordination.k8s.io/leases", "/endpoints", "discovery.k8s.io/endpointslices", "/events"}, m[1]+"/"+m[2]) {
			writes[m[4]+" "+strings.TrimSuffix(m[2]+"/"+m[3], "/")] += number(m[5])
		}
	}
	if writes["POST talosclusters"] == 0 {
		t.Fatal("the API server's metrics do not show that the clusters were created")
	}
	return writes
}

// reportPeak holds a reading against the chart's limit.
func reportPeak(b *testing.B, mib float64) {
	b.Helper()
	if b.ReportMetric(mib, "peak-MiB"); mib == 0 || mib > 128 {
		b.Errorf("the manager had %.0f MiB", mib)
	}
}

// ownObjects lists the versions of the journal and its neighbours in the first cluster.
func (f *fleet) ownObjects(t testing.TB) string {
	t.Helper()
	p := &project{dir: t.TempDir()}
	p.write(t, "kubeconfig", f.m.secret(t, fleetName(0)+"-kubeconfig", "value"))
	versions := p.kubectl(t, "-n", "kube-system", "get", "configmaps,secrets", "-o", "custom-columns=NAME:.metadata.name,VERSION:.metadata.resourceVersion")
	contains(t, versions, "lemnos-journal")
	return versions
}
