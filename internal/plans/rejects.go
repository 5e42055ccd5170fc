package plans

// RejectsSuffix ends the name of the table in which a load keeps the rows that it rejected.
const RejectsSuffix = "__rejects"
