/* The operations of expressions, as mr_NAME_TYPE. */
