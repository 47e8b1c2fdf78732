---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: rbacprofiles.access.lemnos.dev
spec:
  group: access.lemnos.dev
  names:
    categories:
    - lemnos
    kind: RBACProfile
    listKind: RBACProfileList
    plural: rbacprofiles
    singular: rbacprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.principal.kind
      name: Kind
      type: string
    - jsonPath: .spec.principal.name
      name: Principal
      type: string
    - jsonPath: .status.provisioned
      name: Provisioned
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RBACProfile is one principal's request for rights on some of the clusters in its
          namespace. On each it is given whole, or not at all. Deleting it takes the rights away.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what is asked for.
            properties:
              clusterSelector:
                description: ClusterSelector selects further ones by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              clusters:
                description: Clusters names TalosClusters.
                items:
                  maxLength: 49
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              grants:
                description: Grants are the rights. A namespace is created if it does
                  not exist.
                items:
                  description: Grant is some rules, and where they hold.
                  properties:
                    namespaces:
                      description: Namespaces are where the rules hold. Without any,
                        they hold in the whole cluster.
                      items:
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      maxItems: 100
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    permissionSets:
                      description: PermissionSets names lists of rules.
                      items:
                        maxLength: 253
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    rules:
                      description: Rules are further ones, as a Role has them.
                      items:
                        description: |-
                          PolicyRule holds information that describes a policy rule, but does not contain information
                          about who the rule applies to or which namespace the rule applies to.
                        properties:
                          apiGroups:
                            description: |-
                              apiGroups is the name of the APIGroup that contains the resources.  If multiple API groups are specified, any action requested against one of
                              the enumerated resources in any API group will be allowed. "" represents the core API group and "*" represents all API groups.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          nonResourceURLs:
                            description: |-
                              nonResourceURLs is a set of partial urls that a user should have access to.  *s are allowed, but only as the full, final step in the path
                              Since non-resource URLs are not namespaced, this field is only applicable for ClusterRoles referenced from a ClusterRoleBinding.
                              Rules can either apply to API resources (such as "pods" or "secrets") or non-resource URL paths (such as "/api"),  but not both.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resourceNames:
                            description: resourceNames is an optional white list of
                              names that the rule applies to.  An empty set means
                              that everything is allowed.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          resources:
                            description: resources is a list of resources this rule
                              applies to. '*' represents all resources.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          verbs:
                            description: verbs is a list of Verbs that apply to ALL
                              the ResourceKinds contained in this rule. '*' represents
                              all verbs.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - verbs
                        type: object
                        x-kubernetes-validations:
                        - message: a rule has verbs, and either apiGroups and resources,
                            or nonResourceURLs
                          rule: 'size(self.verbs) > 0 && (has(self.nonResourceURLs)
                            ? !has(self.apiGroups) && !has(self.resources) && !has(self.resourceNames)
                            : has(self.apiGroups) && has(self.resources))'
                      maxItems: 1000
                      minItems: 1
                      type: array
                  type: object
                  x-kubernetes-validations:
                  - message: name permissionSets, or give rules
                    rule: has(self.permissionSets) || has(self.rules)
                maxItems: 100
                minItems: 1
                type: array
              management:
                description: Management asks for the rights on the management cluster.
                  It counts only in the manager's namespace.
                type: boolean
              principal:
                description: Principal is who gets the rights. A ServiceAccount is
                  created if it does not exist.
                properties:
                  kind:
                    description: Kind is ServiceAccount, User or Group.
                    enum:
                    - ServiceAccount
                    - User
                    - Group
                    type: string
                  name:
                    description: Name is the one that the cluster's API server knows.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Namespace is a ServiceAccount's.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - kind
                - name
                type: object
                x-kubernetes-validations:
                - message: a ServiceAccount has a namespace, and a User or a Group
                    has none
                  rule: has(self.__namespace__) == (self.kind == 'ServiceAccount')
            required:
            - grants
            - principal
            type: object
            x-kubernetes-validations:
            - message: name the clusters, or set clusterSelector or management; an
                empty selector takes them all
              rule: has(self.clusters) || has(self.clusterSelector) || (has(self.management)
                && self.management)
          status:
            description: Status is the answer.
            properties:
              clusters:
                description: Clusters counts those that it asks for.
                format: int32
                type: integer
              conditions:
                description: Conditions has Ready, and whatever else applies.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              provisioned:
                description: Provisioned is true while it has clusters, and the rights
                  exist on all of them.
                type: boolean
              ready:
                description: Ready counts those on which the rights exist.
                format: int32
                type: integer
              refusals:
                description: Refusals has the rules that are beyond a ceiling, for
                  up to ten policies.
                items:
                  description: Refusal is what one policy does not allow of a profile.
                  properties:
                    more:
                      description: More counts the rest.
                      format: int32
                      type: integer
                    policy:
                      description: Policy names the RBACPolicy.
                      type: string
                    rules:
                      description: Rules are the first hundred that it does not allow,
                        as in "get, list secrets in kube-system".
                      items:
                        type: string
                      type: array
                  required:
                  - policy
                  - rules
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: the name has at most 200 characters
          rule: size(self.metadata.name) <= 200
    served: true
    storage: true
    subresources:
      status: {}
