export { canonical, isTable, sameValue as same, stringsIn, type Table, tablesIn, valueAt } from '../values.ts';
