// deno-lint-ignore-file no-import-prefix -- these packages are not dependencies of the project
import Ajv from "npm:ajv@8.21.0";
import * as v from "npm:valibot@1.6.0";
import * as yup from "npm:yup@1.7.1";
import { z } from "zod";

const validate = new Ajv({ allErrors: true }).compile({ type: "object", properties: { to: { type: "string", minLength: 2 } } });
const Mail = v.object({ to: v.pipe(v.string(), v.email()) });
v.setGlobalMessage("Not like that");
yup.addMethod(yup.string, "shout", function () { return this.transform((text) => text.toUpperCase()); });
const Name = yup.string().shout();
(function init() { z.config(z.locales.fr()); })();
const Count = z.number();

export const faithful = {
  ajv: () => [validate({ to: "a" }), validate.errors],
  valibot: () => v.safeParse(Mail, { to: "a" }).issues[0].message,
  yup: () => [Name.cast("a"), yup.string().shout().cast("b")],
  zod: () => Count.safeParse("a").error.issues[0].message,
};
