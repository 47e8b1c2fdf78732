package kamaji

import (
	"fmt"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

func TestTheWebhookRefuses(t *testing.T) {
	t.Parallel()
	object := func(name, version, network string) []byte {
		return fmt.Appendf(nil, `{"metadata": {"name": %q}, "spec": {"kubernetes": {"version": %q}, "networkProfile": {%s}}}`, name, version, network)
	}
	for name, c := range map[string]struct {
		before, after []byte
		// refusal is empty for an object that is let in.
		refusal string
	}{
		"not the next minor":        {object("a", "v1.33.4", ""), object("a", "v1.34.0", ""), ""},
		"not an earlier patch":      {object("a", "v1.33.4", ""), object("a", "v1.33.1", ""), ""},
		"an earlier minor":          {object("a", "v1.34.0", ""), object("a", "v1.33.9", ""), "downgrade"},
		"a skipped minor":           {object("a", "v1.33.4", ""), object("a", "v1.35.0", ""), "skips"},
		"not the newest minor":      {nil, object("a", "v1.36.9", ""), ""},
		"a minor that is too new":   {nil, object("a", "v1.37.0", ""), "newer than the supported 1.36"},
		"a version without a patch": {nil, object("a", "v1.34", ""), "does not parse"},
		"a name with a digit first": {nil, object("1a", "v1.34.0", ""), "cannot be a Service's"},
		"not a wildcard or address": {nil, object("a", "v1.34.0", `"certSANs": ["*.example.invalid", "::1"]`), ""},
		"a URL among the SANs":      {nil, object("a", "v1.34.0", `"certSANs": ["https://a"]`), "certSANs"},
		"DNS outside the subnets":   {nil, object("a", "v1.34.0", `"serviceCidrs": ["10.95.0.0/16"], "dnsServiceIPs": ["10.96.0.10"]`), "dnsServiceIPs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request := &admissionv1.AdmissionRequest{Operation: admissionv1.Create}
			if request.Object.Raw = c.after; c.before != nil {
				request.Operation, request.OldObject.Raw = admissionv1.Update, c.before
			}
			if _, err := validate(request); (err == nil) != (c.refusal == "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %v, want a refusal with %q", err, c.refusal)
			}
		})
	}
}
