/* Folds each window in one sweep: a weighted sum, a minimum or a maximum. Follows window.cl. */
MR_KERNEL
{
    const tile self = own_tile(MR_PASS);
    if (!self.exists)
        return;
    element_type totals[ROWS][COLUMNS];
    sweep(MR_PASS, self, totals, totals);
    store_tile(MR_PASS, self, totals);
}
