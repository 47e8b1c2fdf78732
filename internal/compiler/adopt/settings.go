package adopt

import (
	"maps"
	"reflect"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
)

type settings = v1alpha1.MachineSettings

// liftSettings moves to an outer layer what the inner ones agree on.
func liftSettings(outer *settings, inner []*settings) {
	liftUsual(outer, inner, func(s *settings) *string { return &s.TalosVersion })
	if lift(outer, inner, func(s *settings) **v1alpha1.Install { return &s.Install }); len(inner) > 2 {
		liftUsual(outer, inner, func(s *settings) **v1alpha1.Install { return &s.Install })
	}
	lift(outer, inner, func(s *settings) **bool { return &s.SetHostname })
	lift(outer, inner, func(s *settings) *[]string { return &s.CertSANs })
	lift(outer, inner, func(s *settings) *[]string { return &s.Nameservers })
	liftEntries(outer, inner, func(s *settings) *map[string]string { return &s.Labels })
	liftEntries(outer, inner, func(s *settings) *map[string]string { return &s.Annotations })
	liftEntries(outer, inner, func(s *settings) *map[string]string { return &s.Taints })
	liftEntries(outer, inner, func(s *settings) *map[string]v1alpha1.RegistryMirror { return &s.RegistryMirrors })
	// One machine's links are not its role's.
	if len(inner) > 1 {
		lift(outer, inner, func(s *settings) **v1alpha1.Network { return &s.Network })
	}

	for _, s := range inner {
		if s.Image != nil && reflect.ValueOf(*s.Image).IsZero() {
			s.Image = nil
		}
	}
	lift(outer, inner, func(s *settings) **v1alpha1.Image { return &s.Image })
}

// lift moves a field that is the same in every inner layer.
func lift[T any](outer *settings, inner []*settings, field func(*settings) *T) {
	value := *field(inner[0])
	if slices.ContainsFunc(inner, func(s *settings) bool { return !reflect.DeepEqual(*field(s), value) }) {
		return
	}
	move(outer, inner, field, value)
}

// liftUsual moves the commonest value of a field that every inner layer sets.
// The others override it.
func liftUsual[T any](outer *settings, inner []*settings, field func(*settings) *T) {
	var (
		values []T
		counts []int
	)
	for _, s := range inner {
		if reflect.ValueOf(*field(s)).IsZero() {
			return
		}
		if i := slices.IndexFunc(values, func(v T) bool { return reflect.DeepEqual(v, *field(s)) }); i >= 0 {
			counts[i]++
		} else {
			values, counts = append(values, *field(s)), append(counts, 1)
		}
	}
	// Only a version must be in the outer layer even if nobody shares it.
	most := slices.Max(counts)
	if _, isVersion := any(values[0]).(string); isVersion || 2*most > len(inner) {
		move(outer, inner, field, values[slices.Index(counts, most)])
	}
}

func move[T any](outer *settings, inner []*settings, field func(*settings) *T, value T) {
	*field(outer) = value
	for _, s := range inner {
		if reflect.DeepEqual(*field(s), value) {
			*field(s) = *new(T)
		}
	}
}

// liftEntries moves the entries of a map that every inner layer has.
func liftEntries[V any](outer *settings, inner []*settings, field func(*settings) *map[string]V) {
	shared := maps.Clone(*field(inner[0]))
	for _, s := range inner {
		maps.DeleteFunc(shared, func(key string, value V) bool {
			other, has := (*field(s))[key]
			return !has || !reflect.DeepEqual(value, other)
		})
	}
	if len(shared) == 0 {
		return
	}
	*field(outer) = shared
	for _, s := range inner {
		own := maps.Clone(*field(s))
		maps.DeleteFunc(own, func(key string, _ V) bool { _, moved := shared[key]; return moved })
		// An empty map would clear the outer one.
		if *field(s) = own; len(own) == 0 {
			*field(s) = nil
		}
	}
}
