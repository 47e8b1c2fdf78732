package podrun

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// probe watches one run of the container with index i, until ctx ends. It closes
// unhealthy if the container must be restarted.
func (p *pod) probe(ctx context.Context, i int, unhealthy chan<- struct{}) {
	c := &p.object.Spec.Containers[i]
	condemn := func(kind string, err error) {
		p.log.Info("the container failed its "+kind+" probe", "container", c.Name, "error", err)
		close(unhealthy)
	}
	if c.StartupProbe != nil {
		var failure error
		p.repeat(ctx, c, c.StartupProbe, time.Second, func(err error) bool { failure = err; return false })
		if failure != nil {
			condemn("startup", failure)
		}
		if failure != nil || ctx.Err() != nil {
			return
		}
	}
	p.update(i, func(s *corev1.ContainerStatus) { s.Started, s.Ready = new(true), c.ReadinessProbe == nil })

	if c.LivenessProbe != nil {
		defer live.Go(ctx, func(ctx context.Context) {
			p.repeat(ctx, c, c.LivenessProbe, time.Second, func(err error) bool {
				if err != nil {
					condemn("liveness", err)
				}
				return err == nil
			})
		})()
	}
	if c.ReadinessProbe != nil {
		p.repeat(ctx, c, c.ReadinessProbe, pace.ReadinessSecond, func(err error) bool {
			p.update(i, func(s *corev1.ContainerStatus) { s.Ready = err == nil })
			return true
		})
	}
	<-ctx.Done()
}

// repeat calls verdict each time that a run of equal results reaches its threshold,
// until it returns false or ctx ends. second is the unit of the delay and the period.
func (p *pod) repeat(ctx context.Context, c *corev1.Container, probe *corev1.Probe, second time.Duration, verdict func(error) bool) {
	var successes, failures int32
	period := time.Duration(probe.PeriodSeconds) * second
	for pause := time.Duration(probe.InitialDelaySeconds) * second; live.Sleep(ctx, pause) == nil; pause = period {
		err := p.check(ctx, c, probe)
		if err == nil {
			successes, failures = successes+1, 0
		} else {
			successes, failures = 0, failures+1
		}
		decided := successes == probe.SuccessThreshold || failures == probe.FailureThreshold
		if ctx.Err() != nil || decided && !verdict(err) {
			return
		}
	}
}

// check dials only the pod's own address.
func (p *pod) check(ctx context.Context, c *corev1.Container, probe *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(probe.TimeoutSeconds)*time.Second)
	defer cancel()
	get := probe.HTTPGet
	if get == nil || get.Host != "" {
		return unsupported("probes other than httpGet to the pod")
	}
	port := get.Port.IntVal
	if get.Port.Type == intstr.String {
		i := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == get.Port.StrVal })
		if i < 0 {
			return fmt.Errorf("port %s not found", get.Port.StrVal)
		}
		port = c.Ports[i].ContainerPort
	}
	address := netip.AddrPortFrom(p.state.Get().address, uint16(port))
	url := strings.ToLower(string(get.Scheme)) + "://" + address.String() + "/" + strings.TrimPrefix(get.Path, "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range get.HTTPHeaders {
		req.Header.Add(header.Name, header.Value)
	}
	transport := &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // a kubelet checks no certificate
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return lan.Loopback{}.Dial(ctx, address) },
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("HTTP probe failed with statuscode: %d", resp.StatusCode)
	}
	return nil
}
