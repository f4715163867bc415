// build.js bundles these as text.
declare module "*.css" {
  const text: string;
  export default text;
}
