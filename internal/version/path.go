package version

// waypoints are the releases that an upgrade over several minors passes
// through: for Talos the last patch of each minor that Lemnos knows, and for
// Kubernetes one that a Talos release shipped.
var (
	talosWaypoints = parseAll("1.6.8", "1.7.7", "1.8.4", "1.9.6", "1.10.9", "1.11.6", "1.12.11", "1.13.9")

	kubernetesWaypoints = parseAll("1.25.4", "1.26.3", "1.27.4", "1.28.3", "1.29.7", "1.30.5", "1.31.4", "1.32.4", "1.33.6", "1.34.3", "1.35.4", "1.36.3")
)

func parseAll(texts ...string) []Version {
	versions := make([]Version, 0, len(texts))
	for _, text := range texts {
		versions = append(versions, MustParse(text))
	}
	return versions
}

// NextTalos returns the next version on the way up from one to another. Only
// adjacent minors are tested upstream, so none is skipped.
func NextTalos(from, to Version) Version { return next(talosWaypoints, from, to) }

// NextKubernetes is NextTalos for Kubernetes, whose API servers tolerate a gap
// of one minor among themselves.
func NextKubernetes(from, to Version) Version { return next(kubernetesWaypoints, from, to) }

func next(waypoints []Version, from, to Version) Version {
	if to.Minor <= from.Minor+1 {
		return to
	}
	for _, v := range waypoints {
		if v.Minor == from.Minor+1 {
			return v
		}
	}
	return v1(from.Minor + 1)
}

// KubeletSkew is how many minors a kubelet may be behind an API server.
func KubeletSkew(apiServer Version) int {
	if apiServer.Minor < 28 {
		return 2
	}
	return 3
}
