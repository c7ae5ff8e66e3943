package trace

import "slices"

// Class is a kind of finding.
type Class string

// The classes of finding.
const (
	Fight           Class = "fight"
	Churn           Class = "churn"
	NotIdempotent   Class = "not-idempotent"
	RecreateLoop    Class = "recreate-loop"
	WriteStorm      Class = "write-storm"
	RejectedWrite   Class = "rejected-write"
	UnboundedGrowth Class = "unbounded-growth"
	OverBudget      Class = "over-budget"
	NotReady        Class = "not-ready"
	OrderDependence Class = "order-dependence"
	DataLoss        Class = "data-loss"
	Leak            Class = "leak"
	StuckDeletion   Class = "stuck-deletion"
	BrokenCRD       Class = "broken-crd"
	StaleDefault    Class = "stale-default"
	UserValueLost   Class = "user-value-lost"
	Panic           Class = "panic"
	NotRepaired     Class = "not-repaired"
	CrashUnsafe     Class = "crash-unsafe"
	ErrorUnsafe     Class = "error-unsafe"
	LagUnsafe       Class = "lag-unsafe"
	EditNotApplied  Class = "edit-not-applied"
	Collision       Class = "collision"
)

// Relation says how the values that a finding lists for one field belong together.
type Relation int

// The relations between values.
const (
	// Successive values came one after the other.
	Successive Relation = iota
	// Alternating values keep replacing each other.
	Alternating
	// PerRoute values are those that different routes ended with.
	PerRoute
	// ExpectedAndFound are the value that was asked for and the one that is there.
	ExpectedAndFound
	// UndisturbedAndDisturbed are the values that one route ends with, without a disturbance and with it.
	UndisturbedAndDisturbed
)

// ClassInfo is all that the verdict, the explorer and the reports know about a class.
type ClassInfo struct {
	Class Class
	// Fix is the usual remedy.
	Fix string
	// ExplainedBy lists the classes that account for this one on the same object.
	ExplainedBy []Class
	// Assertion is the step that says that there is no such finding. Where it is empty, coming to rest is the check.
	Assertion string
	Values    Relation
	// Lasting means that the cause goes on writing through the steps that follow.
	Lasting bool
	// NeedsDeadline means that the finding is certain only once the step's deadline has passed.
	NeedsDeadline bool
	// Failing means that the controllers it names are failing, not merely busy.
	Failing bool
}

// ProbeAssertion is the step that forces a reconcile, and requires that nothing changes.
const ProbeAssertion = "a forced reconcile changes nothing"

var classes = []ClassInfo{
	{Class: Fight, Assertion: ProbeAssertion, Values: Alternating, Lasting: true,
		Fix: "give each field one owner, or have all writers apply one merged definition"},
	{Class: Churn, Assertion: ProbeAssertion, Lasting: true,
		Fix: "write only when the meaning changes: no timestamps, request ids or map order in what is stored"},
	{Class: NotIdempotent, Assertion: ProbeAssertion, Lasting: true, ExplainedBy: []Class{OrderDependence, Fight, Churn, RecreateLoop},
		Fix: "compute the same object on every reconcile, and keep generated values once they exist"},
	{Class: RecreateLoop, Assertion: ProbeAssertion, Lasting: true,
		Fix: "compare with what the API server stores, update in place, and do nothing for an owner being deleted"},
	{Class: WriteStorm, Assertion: ProbeAssertion, Lasting: true,
		Fix: "compare with the defaulted form before writing, and requeue only for a reason"},
	{Class: RejectedWrite, Assertion: "no write was rejected", Lasting: true, Failing: true,
		Fix: "correct the object or the permission; a retry will be refused in the same way"},
	{Class: UnboundedGrowth, Assertion: ProbeAssertion, Lasting: true, NeedsDeadline: true,
		Fix: "give children fixed names, or look for the existing one before creating another"},
	{Class: OverBudget, Assertion: ProbeAssertion, ExplainedBy: []Class{Fight, Churn, RecreateLoop},
		Fix: "make fewer, fuller writes, or raise the bound if this much is intended"},
	{Class: NotReady, Lasting: true, NeedsDeadline: true, Failing: true,
		Fix: "read the operator's log for the error that it keeps meeting"},
	{Class: OrderDependence, Values: PerRoute,
		Fix: "derive the object from the set of installed components, not from who came first or last"},
	{Class: DataLoss, Values: ExpectedAndFound,
		Fix: "never delete or narrow a CRD that holds users' objects, and leave what is unmanaged alone"},
	{Class: Leak, Assertion: "nothing has leaked",
		Fix: "set an owner reference of matching scope, or delete the object on uninstall"},
	{Class: StuckDeletion, Assertion: "nothing is stuck terminating", NeedsDeadline: true,
		Fix: "let the finalizer finish when what it needs is gone or never came up"},
	{Class: BrokenCRD, Assertion: "every CRD version can be read",
		Fix: "serve the conversion webhook that the CRD names, and keep every stored version"},
	{Class: StaleDefault, Values: ExpectedAndFound,
		Fix: "compute defaults on each reconcile instead of storing them in the spec"},
	{Class: UserValueLost, Values: ExpectedAndFound,
		Fix: "remove a value only when it is known to be a default, and patch only your own fields"},
	{Class: Panic, Lasting: true, Failing: true,
		Fix: "check for what may be absent, such as an optional field or a nil map, at the frame that is named"},
	{Class: NotRepaired, Values: ExpectedAndFound, ExplainedBy: unsteady,
		Fix: "watch the child's kind, and create or update the child on every reconcile"},
	{Class: CrashUnsafe, Values: UndisturbedAndDisturbed, ExplainedBy: unsteady,
		Fix: "decide each write from what the cluster holds, not from the write before it or from memory"},
	{Class: ErrorUnsafe, Values: UndisturbedAndDisturbed, ExplainedBy: unsteady,
		Fix: "return every error that a retry could cure, and expect a failed write to have taken effect"},
	{Class: LagUnsafe, Values: UndisturbedAndDisturbed, ExplainedBy: unsteady,
		Fix: "give children fixed names, delete with a UID precondition, and act on the state, not on the event"},
	{Class: EditNotApplied, Values: PerRoute,
		Fix: "compute each child from the spec alone, and remove what the spec no longer asks for"},
	{Class: Collision, Values: ExpectedAndFound,
		Fix: "put the resource's namespace and name into the names and selectors of its children"},
}

// unsteady are the classes whose objects end differently from run to run without any disturbance.
var unsteady = []Class{OrderDependence, NotIdempotent, Fight, Churn, RecreateLoop}

// Classes returns every class of finding.
func Classes() []Class {
	all := make([]Class, len(classes))
	for i, info := range classes {
		all[i] = info.Class
	}
	return all
}

// Info returns the class's row of the table, which is empty for a class of a later release.
func (c Class) Info() ClassInfo {
	if i := slices.IndexFunc(classes, func(info ClassInfo) bool { return info.Class == c }); i >= 0 {
		return classes[i]
	}
	return ClassInfo{Class: c}
}
