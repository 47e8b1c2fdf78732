package roster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/roster"
)

const (
	vms     = "machineTemplate: {spec: {hetzner: {location: l, serverType: cx23}}}, "
	metal   = "machineTemplate: {spec: {hosts: {}}}, "
	replace = "updateStrategy: {type: replace}, "
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// group returns the pool "w" of the cluster "c", on Talos v1.12.6.
func group(t *testing.T, pool string) *roster.Group {
	t.Helper()
	tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Name: "c"}}
	err := yaml.UnmarshalStrict([]byte(`{talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: 192.0.2.1,
		controlPlane: {nodes: [{name: cp, address: 192.0.2.1}]}, workers: [{`+pool+`name: w}]}`), &tc.Spec)
	c, problems := cluster.Resolve(tc, cluster.Inputs{})
	if err != nil || problems.HasErrors() {
		t.Fatal(err, problems)
	}
	return &roster.Groups(tc, c)[0]
}

// rosterOf reads a word for each machine: its number, and then o(ld Talos), n(ewer Talos), t (another template),
// w(anted only), b(ooting), l(ate to boot), u(nready just now), d(own for long), and "=" with why it leaves.
func rosterOf(g *roster.Group, words string) *v1alpha1.Roster {
	r := &v1alpha1.Roster{Sites: []v1alpha1.Site{{ID: roster.SiteOf(g.Source), Source: g.Source}}}
	long, now := &metav1.Time{Time: noon.Add(-time.Hour)}, &metav1.Time{Time: noon}
	for word := range strings.FieldsSeq(words) {
		word, leaving, _ := strings.Cut(word, "=")
		m := v1alpha1.RosterMachine{
			Name: "c-w-" + word[:1], Pool: "w", Site: r.Sites[0].ID, Address: "192.0.2.1" + word[:1], Revision: g.Revision(), TalosVersion: "v1.12.6",
			RequestedAt: long, Joined: true, Worked: true, Leaving: v1alpha1.Departure(leaving),
		}
		for _, flag := range word[1:] {
			switch flag {
			case 'o':
				m.TalosVersion = "v1.12.5"
			case 'n':
				m.TalosVersion = "v1.12.7"
			case 't':
				m.Revision = "another"
			case 'w':
				m.RequestedAt, m.Joined, m.Worked, m.Address = nil, false, false, ""
			case 'b':
				m.RequestedAt, m.Joined, m.Worked = now, false, false
			case 'l':
				m.Joined, m.Worked = false, false
			case 'u':
				m.UnreadySince = now
			case 'd':
				m.UnreadySince = long
			}
		}
		r.Machines = append(r.Machines, m)
	}
	return r
}

func TestATurn(t *testing.T) {
	const three, checked = "replicas: 3, ", "healthCheck: {}, "
	for name, c := range map[string]struct{ pool, machines, want string }{
		"the lowest names are used":               {vms + three, "1", "+0 +2"},
		"the highest go":                          {vms + "replicas: 1, ", "0 1 2", "1=ScaledDown 2=ScaledDown"},
		"but first what does not work":            {vms + "replicas: 1, ", "0w 1b 2u 3", "0=ScaledDown 1=ScaledDown 2=ScaledDown"},
		"a silent Host keeps its place":           {metal + "replicas: 1, ", "0u 1", "1=ScaledDown"},
		"a choice stands":                         {vms + "replicas: 2, ", "0=ScaledDown 1 2u", "0=ScaledDown"},
		"and is taken back with the spec":         {vms + three, "0 1=ScaledDown 2=PoolDeleted", ""},
		"the autoscaler's is not":                 {vms + "replicas: 2, ", "0 1=Autoscaler", "1=Autoscaler +2"},
		"autoscaling starts from what there is":   {vms + "autoscaling: {min: 1, max: 5}, ", "0 1 2", ""},
		"also if they were found before it":       {vms + "autoscaling: {min: 0, max: 5}, ", "0=PoolDeleted 1=PoolDeleted", ""},
		"within its bounds":                       {vms + "autoscaling: {min: 0, max: 2}, ", "0 1 2", "2=ScaledDown"},
		"a lost machine keeps its place":          {metal + three, "0 1=Lost 2", "1=Lost"},
		"in place, nothing is replaced":           {vms + three, "0o 1t 2", ""},
		"a replacement begins with the surge":     {vms + three + replace, "0o 1o 2t", "+3"},
		"and waits for that to work":              {vms + three + replace, "0o 1o 2o 3b", ""},
		"then one goes":                           {vms + three + replace, "0o 1o 2o 3", "2=Replaced"},
		"and counts until it is gone":             {vms + three + replace, "0o 1o 2o=Replaced 3", "2=Replaced"},
		"without a surge one goes first":          {vms + three + "updateStrategy: {type: replace, maxSurge: 0}, ", "0o 1o 2o", "2=Replaced"},
		"an outage is no reason to hurry":         {vms + three + replace, "0ou 1ou 2ou", "+3"},
		"a replacement is never a downgrade":      {vms + three + replace, "0n 1nt 2", ""},
		"a dead VM goes before another is made":   {vms + three + checked, "0 1d 2", "1=Unhealthy"},
		"so does one that never joins":            {vms + three + checked, "0 1l 2b", "1=Unhealthy"},
		"nothing goes without a health check":     {vms + three, "0 1d 2l", ""},
		"or before its time":                      {vms + three + checked, "0 1u 2", ""},
		"or in an outage":                         {vms + three + checked, "0u 1d 2u", "TooManyUnhealthy"},
		"of which those that go are part":         {vms + three + checked, "0d=Unhealthy 1d=Unhealthy 2d", "TooManyUnhealthy 0=Unhealthy 1=Unhealthy"},
		"a dead Host gets its substitute first":   {metal + three + checked, "0 1d 2", "+3"},
		"and goes once that works":                {metal + three + checked, "0 1d 2 3", "1=Unhealthy"},
		"a Host that waits to join is not judged": {metal + three + checked, "0 1l 2", ""},
	} {
		g := group(t, c.pool)
		r, got := rosterOf(g, c.machines), []string(nil)
		if problem := g.CheckHealth(r, time.Time{}, noon); problem != nil {
			got = append(got, problem.Reason)
		}
		before := len(r.Machines)
		g.Add(r, g.Resize(r, true), func(string) bool { return false })
		for i, m := range r.Machines {
			if n := strings.TrimPrefix(m.Name, "c-w-"); i >= before {
				got = append(got, "+"+n)
			} else if m.Leaving != "" {
				got = append(got, n+"="+string(m.Leaving))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTimeInWhichTheCheckHeldStillDoesNotCount(t *testing.T) {
	g := group(t, vms+"replicas: 5, healthCheck: {}, ")
	r := rosterOf(g, "0 1 2 3d 4l")
	if g.CheckHealth(r, noon.Add(-time.Minute), noon); len(roster.Members(r, "w")) != 5 {
		t.Errorf("the machines are %+v", r.Machines)
	}
}

func TestAReplacementKeepsWithinItsLimits(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, surge, unavailable := 1+random.IntN(9), random.IntN(4), random.IntN(4)
		g := group(t, vms+fmt.Sprintf("replicas: %d, updateStrategy: {type: replace, maxSurge: %d, maxUnavailable: %d}, ", size, surge, unavailable))
		if surge == 0 {
			unavailable = max(unavailable, 1)
		}
		r := rosterOf(g, "0o 1o 2o 3o 4o 5o 6o 7o 8o "[:3*size])
		for turn := 0; len(r.Machines) != size || slices.ContainsFunc(r.MachinesOf("w"), g.IsOutdated); turn++ {
			g.Add(r, g.Resize(r, random.IntN(4) > 0), func(string) bool { return false })
			working := len(slices.DeleteFunc(roster.Members(r, "w"), func(m *v1alpha1.RosterMachine) bool { return !roster.Works(m) }))
			if len(r.Machines) > size+surge || working < size-unavailable || turn > 1000 {
				t.Fatalf("seed %d, turn %d: %d machines, of which %d work, for %d+%d-%d", seed, turn, len(r.Machines), working, size, surge, unavailable)
			}
			for _, m := range r.MachinesOf("w") {
				m.RequestedAt, m.Worked = &metav1.Time{}, m.Worked || random.IntN(3) == 0
			}
			r.Machines = slices.DeleteFunc(r.Machines, func(m v1alpha1.RosterMachine) bool { return m.Leaving != "" && random.IntN(3) == 0 })
		}
	}
}

func TestWhatTheEngineIsTold(t *testing.T) {
	g := group(t, vms+"replicas: 4, "+replace)
	r := rosterOf(g, "0o 1 2b 3=ScaledDown 4=Lost 5 6b")
	r.Machines[6].Address = r.Machines[5].Address
	a := roster.Assign([]roster.Group{*g}, r, func(string) bool { return false })
	var nodes []string
	for _, n := range a.Nodes["w"] {
		nodes = append(nodes, n.Name+"@"+n.TalosVersion+"/"+n.Image.Platform)
	}
	const want = "[c-w-0@v1.12.5/hcloud c-w-1@/hcloud] [c-w-2 c-w-5 c-w-6] [c-w-3]"
	if got := fmt.Sprint(nodes, a.Awaited, a.Leaving); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if frozen := roster.Assign(nil, r, func(string) bool { return true }); len(frozen.Awaited) != len(r.Machines) || len(frozen.Leaving) > 0 {
		t.Errorf("of a pool that is at fault: %+v", frozen)
	}
}

// VMs carry these. If one changed, an upgrade of Lemnos would replace them all.
func TestRevisionsAndSitesKeepTheirIDs(t *testing.T) {
	g := group(t, vms+"replicas: 1, taints: {a: NoSchedule}, ")
	if got := g.Revision() + " " + roster.SiteOf(g.Source); got != "55a5cc7bc649 hetzner-372da58885f8" {
		t.Errorf("got %s", got)
	}
}
