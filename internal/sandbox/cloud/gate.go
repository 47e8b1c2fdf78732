package cloud

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Trouble names a fault of a whole cloud.
type Trouble string

// These last until Heal.
const (
	NoCapacity     Trouble = "no-capacity"
	Quota          Trouble = "quota"
	RateLimit      Trouble = "rate-limit"
	BadCredentials Trouble = "bad-credentials"
	Outage         Trouble = "outage"
	Heal           Trouble = "heal"
)

// These strike once.
const (
	LoseCreateReply Trouble = "lose-reply create"
	LoseDeleteReply Trouble = "lose-reply delete"
	CreateFails     Trouble = "create-fails"
	LeakSecrets     Trouble = "leak-secrets"
)

// Fault is something that can be made to go wrong with a cloud.
type Fault struct {
	Name    Trouble
	Summary string
	// ownAPI is set if it takes an API that the stand-in serves itself.
	ownAPI bool
}

// Faults returns every one, in the order the manual lists them.
func Faults() []Fault {
	return []Fault{
		{NoCapacity, "have no room for new VMs", false},
		{Quota, "put every account at its quota", false},
		{RateLimit, "answer 429", false},
		{Outage, "answer 503", false},
		{CreateFails, "accept the next VM, and fail to start it", false},
		{BadCredentials, "refuse every account's credentials (not kubevirt)", true},
		{LoseCreateReply, "make the next VM, and drop the reply (not kubevirt)", true},
		{LoseDeleteReply, "delete the next VM, and drop the reply (not kubevirt)", true},
		{LeakSecrets, "refuse the next VM with an error that quotes the request (not kubevirt)", true},
		{Heal, "end them all", false},
	}
}

// Requests counts what a cloud was asked. Throttled got a 429, and are among All.
type Requests struct {
	All       int `json:"all"`
	Throttled int `json:"throttled"`
}

// Gate holds one cloud's faults, and counts its requests. The zero Gate is ready for concurrent use.
type Gate struct {
	mu       sync.Mutex
	troubles []Trouble
	requests Requests
}

// Inject begins a fault of the named cloud.
func (g *Gate) Inject(cloud Name, trouble Trouble) error {
	var known []string
	for _, fault := range Faults() {
		if !fault.ownAPI || cloud != KubeVirt {
			known = append(known, string(fault.Name))
		}
	}
	if !slices.Contains(known, string(trouble)) {
		return fmt.Errorf("%s has no fault %q; choose from %s", cloud, trouble, strings.Join(known, ", "))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if trouble == Heal {
		g.troubles = nil
	} else {
		g.troubles = append(g.troubles, trouble)
	}
	return nil
}

// Has reports whether a lasting fault is on.
func (g *Gate) Has(trouble Trouble) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Contains(g.troubles, trouble)
}

// Strikes spends a waiting fault, and reports whether there was one.
func (g *Gate) Strikes(trouble Trouble) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.troubles, trouble)
	if i >= 0 {
		g.troubles = slices.Delete(g.troubles, i, i+1)
	}
	return i >= 0
}

// Count notes a request.
func (g *Gate) Count(throttled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.requests.All++
	if throttled {
		g.requests.Throttled++
	}
}

// Requests returns the counts so far.
func (g *Gate) Requests() Requests {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.requests
}
