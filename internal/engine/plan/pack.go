package plan

import (
	"fmt"

	"lemnos.dev/lemnos/internal/engine/call"
)

// Pack is an artifact that the front end has read and checked.
type Pack struct {
	Name, Version, Digest string
	Objects               int
}

// planCNIPack plans nothing on a guess: an API that cannot be read may have the pack.
func (b *builder) planCNIPack(forming bool) []Step {
	k, p := b.facts.Kubernetes, b.cniPack
	if p == nil || b.options.Only != nil || !forming && (!k.Reachable || k.Pack == p.Digest) {
		return nil
	}
	s := clusterStep(InstallPack, fmt.Sprintf("The pod network is the pack %s %s, of %d objects.", p.Name, p.Version, p.Objects))
	s.ID, s.To, s.Cost = stepID(InstallPack, p.Name), p.Digest, CostRestart
	if forming {
		s.Cost = CostNone
	}
	return []Step{s}
}

func (v *view) installPack(s Step) Move {
	switch k, p := v.facts.Kubernetes, v.cniPack; {
	case p == nil || p.Digest != s.To:
		return stop(stale(s, "the spec has another cniPack"))
	case !k.Reachable:
		return wait("%s, to install %s", lacksKubernetes, p.Name)
	case k.Pack == p.Digest:
		return Move{Done: true, Text: fmt.Sprintf("%s %s is installed, and healthy", p.Name, p.Version)}
	default:
		return Move{Call: call.InstallPack{}, Text: fmt.Sprintf("installing %s %s", p.Name, p.Version)}
	}
}

func (p *Planner) packName() string {
	if p.cniPack == nil {
		return ""
	}
	return p.cniPack.Name
}
