package azure

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

// call is a request that may use its subscription.
type call struct {
	*http.Request
	*subscription
	// answer takes the headers of the reply.
	answer http.Header
}

// policy is a rate limit, of each VM or of the subscription.
type policy struct {
	name            string
	eachVM          bool
	perMinute, size int
}

var (
	putPolicies    = []policy{{"PutVMResource", true, 4, 12}, {"PutVMSubscriptionMaximum", false, 500, 1500}}
	deletePolicies = []policy{{"DeleteVMResource", true, 4, 12}, {"DeleteVMSubscriptionMaximum", false, 500, 1500}}
	getPolicies    = []policy{{"LowCostGetResource", true, 12, 36}}
	listPolicies   = []policy{{"HighCostGetSubscriptionMaximum", false, 300, 900}}
	pollPolicies   = []policy{{"GetOperationResource", true, 15, 45}}
)

// ResourceManager serves the resources.
func (c *Cloud) ResourceManager() http.Handler {
	const (
		inSubscription = "/subscriptions/{subscription}/providers/"
		inGroup        = "/subscriptions/{subscription}/resourceGroups/{group}/providers/"
	)
	mux := http.NewServeMux()
	route := func(pattern string, policies []policy, handle func(call) cloud.Reply) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			c.gate.Send(w, c.admit(call{Request: r, answer: w.Header()}, policies, handle))
		})
	}
	route("PUT "+inGroup+vmType+"/{name}", putPolicies, c.putVM)
	route("GET "+inGroup+vmType+"/{name}", getPolicies, getVM)
	route("DELETE "+inGroup+vmType+"/{name}", deletePolicies, c.deleteVM)
	route("GET "+inGroup+vmType, listPolicies, c.listVMs)
	route("GET "+inSubscription+vmType, listPolicies, c.listVMs)
	route("GET "+inSubscription+"Microsoft.Compute/locations/{region}/operations/{name}", pollPolicies, getOperation)
	route("GET "+inSubscription+"Microsoft.Compute/locations/{region}/vmSizes", nil, listSizes)
	for _, kind := range []string{diskType, nicType} {
		route("GET "+inGroup+kind, nil, func(r call) cloud.Reply { return c.listParts(r, kind) })
		route("GET "+inGroup+kind+"/{name}", nil, func(r call) cloud.Reply { return getPart(r, kind) })
		route("DELETE "+inGroup+kind+"/{name}", nil, func(r call) cloud.Reply { return deletePart(r, kind) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		c.gate.Send(w, refuse(http.StatusBadRequest, "InvalidResourceType", "", "The sandbox does not serve this request."))
	})
	return mux
}

func (c *Cloud) admit(r call, policies []policy, handle func(call) cloud.Reply) cloud.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	g, granted := c.grants[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	r.subscription = g.subscription
	switch {
	case c.gate.Has(cloud.Outage):
		return refuse(http.StatusServiceUnavailable, "ServiceUnavailable", "", "The service is unavailable.")
	case !granted || time.Now().After(g.expires):
		return refuse(http.StatusUnauthorized, "InvalidAuthenticationToken", "", "The access token is invalid.")
	case !strings.EqualFold(r.PathValue("subscription"), r.id) || c.gate.Has(cloud.BadCredentials):
		return refuse(http.StatusForbidden, "AuthorizationFailed", "", "The client '"+r.clientID+"' is not authorized at this scope.")
	case r.URL.Query().Get("api-version") == "":
		return refuse(http.StatusBadRequest, "MissingApiVersionParameter", "", "The api-version query parameter is required.")
	case r.PathValue("group") != "" && !strings.EqualFold(r.PathValue("group"), group):
		return refuse(http.StatusNotFound, "ResourceGroupNotFound", "", "Resource group '"+r.PathValue("group")+"' could not be found.")
	}
	wait := r.throttle(policies)
	if c.gate.Has(cloud.RateLimit) {
		wait = 5 * time.Second
	}
	if wait > 0 {
		r.answer.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
		// The code is also that of a quota.
		return refuse(http.StatusTooManyRequests, "OperationNotAllowed", "", "Too many requests have been received for this subscription.")
	}
	return handle(r)
}

func (r call) throttle(policies []policy) time.Duration {
	now := time.Now()
	for _, p := range policies {
		key := p.name
		if p.eachVM {
			key += "/" + strings.ToLower(r.PathValue("name"))
		}
		if r.limits[key] == nil {
			r.limits[key] = &cloud.Bucket{Size: p.size, Every: time.Minute / time.Duration(p.perMinute)}
		}
		wait := r.limits[key].Take(now)
		r.answer.Add("x-ms-ratelimit-remaining-resource", fmt.Sprintf("Microsoft.Compute/%s;%d", p.name, r.limits[key].Remaining(now)))
		if wait > 0 {
			return wait
		}
	}
	return 0
}

type problem struct {
	Code    string `json:"code"`
	Target  string `json:"target,omitempty"`
	Message string `json:"message"`
}

func refuse(status int, code, target, message string) cloud.Reply {
	return cloud.Reply{Status: status, Body: map[string]problem{"error": {code, target, message}}}
}

func notFound(kind, name string) cloud.Reply {
	return refuse(http.StatusNotFound, "ResourceNotFound", "", fmt.Sprintf("The Resource '%s/%s' under resource group '%s' was not found.", kind, name, group))
}

const pageSize = 50

type page[T any] struct {
	Value    []T    `json:"value"`
	NextLink string `json:"nextLink,omitempty"`
}

func paginate[T any](endpoint string, r call, all []T) cloud.Reply {
	query := r.URL.Query()
	from, _ := strconv.Atoi(query.Get("$skiptoken")) // the first page has none
	from = min(max(from, 0), len(all))
	to := min(from+pageSize, len(all))
	out := page[T]{Value: append([]T{}, all[from:to]...)}
	if to < len(all) {
		query.Set("$skiptoken", strconv.Itoa(to))
		out.NextLink = endpoint + r.URL.Path + "?" + query.Encode()
	}
	return cloud.Reply{Status: http.StatusOK, Body: out}
}
