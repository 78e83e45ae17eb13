"""Edit Parquet files. The rows that stay are copied as Arrow data, so no value is converted."""

import io

from evaldrift.publishers.eval_edits.row_edits import AS_A_TABLE, CannotEdit, RowEdits


def edit_parquet(content: bytes, edits: RowEdits) -> bytes:
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.ParquetFile(io.BytesIO(content)).read()
    written = [table.slice(i, 1).to_pylist()[0] | edits.changed_cells(i) for i in edits.changed]
    written += edits.added
    # The written rows go below the table, and then every row is taken in its final order.
    new_index = {old: new for new, old in enumerate(edits.changed, len(table))}
    order = [new_index.get(i, i) for i in range(len(table)) if i not in edits.removed]
    order += range(len(table) + len(new_index), len(table) + len(written))
    # A column that has held only nulls or empty lists has no type yet.
    untyped = (pa.null(), pa.list_(pa.null()))
    types = {field.name: field.type for field in table.schema if field.type not in untyped}
    names = [*table.column_names, *edits.new_columns(table.column_names)]
    try:
        columns = {
            name: pa.array([row.get(name) for row in written], types.get(name)) for name in names
        }
        joined = pa.concat_tables([table, pa.table(columns)], promote_options="permissive")
    except pa.ArrowException:
        raise CannotEdit(f"a new value does not fit its column's type. {AS_A_TABLE}") from None
    stream = io.BytesIO()
    pq.write_table(joined.take(pa.array(order, pa.int64())), stream)
    return stream.getvalue()
