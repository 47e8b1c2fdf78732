package cluster

import (
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/internal/diag"
)

// The readers in this file return the zero value both for an empty input and
// for one that they have reported.

var (
	sha256Hex  = regexp.MustCompile(`^[0-9a-f]{64}$`)
	uuidSyntax = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	digitsDots = regexp.MustCompile(`^[0-9.]+$`)
)

func (r *resolver) missing(field diag.Path, example string) {
	r.Add(diag.Errorf(field, "required").WithFix("Set it, for example to %s.", example))
}

// oneOf reads an enumeration whose first value is the default.
func oneOf[T ~string](r *resolver, field diag.Path, value T, allowed ...T) T {
	if value == "" {
		return allowed[0]
	}
	if slices.Contains(allowed, value) {
		return value
	}
	names := make([]string, len(allowed))
	for i, a := range allowed {
		names[i] = string(a)
	}
	d := diag.Errorf(field, "unknown value %q", value).WithFix("Use one of %s.", strings.Join(names, ", "))
	if near, ok := diag.Closest(string(value), names); ok {
		d = d.WithFix("Did you mean %q?", near)
	}
	r.Add(d)
	return allowed[0]
}

func (r *resolver) inRange(field diag.Path, n, lowest, highest int32) bool {
	if n < lowest || n > highest {
		r.Add(diag.Errorf(field, "%d is out of range", n).WithFix("Use %d to %d.", lowest, highest))
		return false
	}
	return true
}

func isDNSName(s string) bool {
	if len(s) > validation.DNS1123SubdomainMaxLength {
		return false
	}
	for label := range strings.SplitSeq(s, ".") {
		if len(validation.IsDNS1123Label(label)) > 0 {
			return false
		}
	}
	return true
}

// isHost accepts an IP address or a DNS name, but not a mistyped address that
// would pass for a name.
func isHost(s string) bool {
	if _, err := netip.ParseAddr(s); err == nil {
		return true
	}
	return !digitsDots.MatchString(s) && isDNSName(strings.ToLower(strings.TrimSuffix(s, ".")))
}

func (r *resolver) dnsName(field diag.Path, s string) bool {
	if !isDNSName(s) {
		r.Add(diag.Errorf(field, "%q is not a valid name", s).
			WithFix("Use lower-case letters, digits and inner hyphens, at most 63 between dots."))
		return false
	}
	return true
}

func (r *resolver) sans(field diag.Path, names []string) []string {
	for i, name := range names {
		if !isHost(strings.TrimPrefix(name, "*.")) {
			r.Add(diag.Errorf(field.Index(i), "%q is neither a DNS name nor an IP address", name).
				WithFix("Write the host alone, without a scheme or port."))
		}
	}
	return slices.Clone(names)
}

func (r *resolver) address(field diag.Path, s string) netip.Addr {
	if s == "" {
		return netip.Addr{}
	}
	addr, err := netip.ParseAddr(unbracket(s))
	if err == nil && addr.Zone() == "" {
		return addr.Unmap()
	}
	d := diag.Errorf(field, "%q is not an IP address", s).WithFix("Write one such as 192.0.2.11 or 2001:db8::11.")
	if prefix, err := netip.ParsePrefix(s); err == nil {
		d = d.WithFix("Write %s, without the prefix length.", prefix.Addr())
	}
	r.Add(d)
	return netip.Addr{}
}

func unbracket(s string) string {
	if strings.HasPrefix(s, "[") && strings.HasSuffix(s, "]") {
		return s[1 : len(s)-1]
	}
	return s
}

// hostAddress reads an address that one machine can have.
func (r *resolver) hostAddress(field diag.Path, s string) netip.Addr {
	addr := r.address(field, s)
	if addr.IsUnspecified() || addr.IsMulticast() {
		r.Add(diag.Errorf(field, "no machine can have the address %s", addr).WithFix("Write a unicast address."))
		return netip.Addr{}
	}
	return addr
}

func (r *resolver) prefix(field diag.Path, s, example string) netip.Prefix {
	p, err := netip.ParsePrefix(s)
	if err != nil {
		r.Add(diag.Errorf(field, "%q is not an address with a prefix length", s).WithFix("Write one such as %s.", example))
	}
	return p
}

func parseMAC(s string) (string, bool) {
	const ethernetLength = 6
	mac, err := net.ParseMAC(s)
	if err != nil || len(mac) != ethernetLength {
		return "", false
	}
	return mac.String(), true
}

func (r *resolver) mac(field diag.Path, s string) string {
	mac, ok := parseMAC(s)
	if !ok && s != "" {
		r.Add(diag.Errorf(field, "%q is not a MAC address", s).WithFix("Write one such as 02:00:00:00:00:12."))
	}
	return mac
}

func (r *resolver) uuid(field diag.Path, s string) string {
	uuid := strings.ToLower(s)
	if s != "" && !uuidSyntax.MatchString(uuid) {
		r.Add(diag.Errorf(field, "%q is not a UUID", s).
			WithFix(`Copy it from "talosctl get systeminformation", with its hyphens.`))
		return ""
	}
	return uuid
}
